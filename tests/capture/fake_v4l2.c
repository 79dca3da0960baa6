/* Preloaded, it stands in for the kernel's USB video driver under the real FFmpeg.
 *
 * $FAKE_DEV replaces /dev. A file videoN there is a device and holds its name; an odd N is a
 * metadata device. Deleting it unplugs the card, and a file "dark" stops the frames. They are
 * YUYV in full range: level 16 on the left, and 200 on the right. */
#define _GNU_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/videodev2.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))
enum { BUFFERS = 4, BUFFER_BYTES = 1 << 19, DEVICES = 1024, MODES = 4 };

static const struct mode {
    unsigned format, width, height, fps;
} modes[MODES] = {
    {V4L2_PIX_FMT_YUYV, 160, 120, 60},
    {V4L2_PIX_FMT_YUYV, 640, 360, 5},
    {V4L2_PIX_FMT_YUYV, 320, 180, 60},
    {V4L2_PIX_FMT_MJPEG, 320, 180, 60},
};
static const struct mode *mode = modes;
static struct device {
    char path[512], name[32];
    unsigned frames;
} devices[DEVICES];

static int refuse(int code) {
    errno = code;
    return -1;
}

DIR *opendir(const char *path) { return REAL(opendir)(strcmp(path, "/dev") ? path : getenv("FAKE_DEV")); }

int open64(const char *path, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    int permissions = va_arg(rest, int);
    va_end(rest);
    if (strncmp(path, "/dev/video", 10)) return REAL(open64)(path, flags, permissions);
    struct device device = {0};
    snprintf(device.path, sizeof device.path, "%s%s", getenv("FAKE_DEV"), path + 4);
    FILE *file = fopen(device.path, "r");
    if (!file) return -1;
    fread(device.name, 1, sizeof device.name - 1, file);
    fclose(file);
    if (!strcmp(device.name, "forbidden")) return refuse(EACCES);
    int fd = memfd_create("video", 0);
    ftruncate(fd, BUFFERS * BUFFER_BYTES);
    devices[fd] = device;
    return fd;
}
int open(const char *path, int flags, ...) __attribute__((alias("open64")));

int close(int fd) {
    if (fd >= 0 && fd < DEVICES) devices[fd].path[0] = 0;
    return REAL(close)(fd);
}

static const struct mode *find(unsigned format, unsigned width, unsigned index) {
    for (const struct mode *one = modes; one < modes + MODES; one++)
        if (one->format == format && (!width || one->width == width) && !index--) return one;
    return NULL;
}

static int give_frame(int fd, struct v4l2_buffer *buffer) {
    static unsigned char pixels[BUFFER_BYTES];
    char dark[512];
    snprintf(dark, sizeof dark, "%s/dark", getenv("FAKE_DEV"));
    long time_us;
    do {
        usleep(1000000 / mode->fps);
        time_us = 77000000 + ++devices[fd].frames * 1000000L / mode->fps;
    } while (!access(dark, F_OK));
    buffer->index = devices[fd].frames % BUFFERS;
    buffer->bytesused = mode->width * mode->height * 2;
    buffer->timestamp = (struct timeval){time_us / 1000000, time_us % 1000000};
    for (unsigned at = 0; at < buffer->bytesused; at++)
        pixels[at] = at % 2 ? 128 : at / 2 % mode->width < mode->width / 2 ? 16 : 200;
    if (devices[fd].frames == 2) { /* damaged on the cable */
        buffer->flags |= V4L2_BUF_FLAG_ERROR;
        memset(pixels, 0, buffer->bytesused);
    }
    pwrite(fd, pixels, buffer->bytesused, buffer->index * BUFFER_BYTES);
    return 0;
}

int ioctl(int fd, unsigned long request, ...) {
    va_list rest;
    va_start(rest, request);
    union {
        struct v4l2_capability card;
        struct v4l2_fmtdesc kind;
        struct v4l2_frmsizeenum size;
        struct v4l2_frmivalenum interval;
        struct v4l2_format format;
        struct v4l2_streamparm stream;
        struct v4l2_requestbuffers buffers;
        struct v4l2_buffer buffer;
    } *is = va_arg(rest, void *);
    va_end(rest);
    if (fd < 0 || fd >= DEVICES || !devices[fd].path[0]) return REAL(ioctl)(fd, request, is);
    const char *path = devices[fd].path;
    if (access(path, F_OK)) return refuse(ENODEV);
    const struct mode *found;
    switch ((unsigned)request) {
    case VIDIOC_QUERYCAP:
        memcpy(is->card.card, devices[fd].name, sizeof is->card.card);
        is->card.capabilities = V4L2_CAP_VIDEO_CAPTURE | V4L2_CAP_META_CAPTURE |
                                V4L2_CAP_STREAMING | V4L2_CAP_DEVICE_CAPS;
        is->card.device_caps = path[strlen(path) - 1] % 2 ? V4L2_CAP_META_CAPTURE : V4L2_CAP_VIDEO_CAPTURE;
        return 0;
    case VIDIOC_ENUM_FMT:
        is->kind.pixelformat = is->kind.index ? V4L2_PIX_FMT_YUYV : V4L2_PIX_FMT_MJPEG;
        return is->kind.index < 2 ? 0 : refuse(EINVAL);
    case VIDIOC_ENUM_FRAMESIZES:
        if (!(found = find(is->size.pixel_format, 0, is->size.index))) return refuse(EINVAL);
        is->size.type = V4L2_FRMSIZE_TYPE_DISCRETE;
        is->size.discrete = (struct v4l2_frmsize_discrete){found->width, found->height};
        return 0;
    case VIDIOC_ENUM_FRAMEINTERVALS:
        found = find(is->interval.pixel_format, is->interval.width, is->interval.index);
        if (!found) return refuse(EINVAL);
        is->interval.type = V4L2_FRMIVAL_TYPE_DISCRETE;
        is->interval.discrete = (struct v4l2_fract){1, found->fps};
        return 0;
    case VIDIOC_S_FMT:
        if ((found = find(is->format.fmt.pix.pixelformat, is->format.fmt.pix.width, 0))) mode = found;
        /* fall through */
    case VIDIOC_G_FMT:
        is->format.fmt.pix = (struct v4l2_pix_format){
            mode->width, mode->height, mode->format, V4L2_FIELD_NONE,
            .quantization = V4L2_QUANTIZATION_FULL_RANGE};
        return 0;
    case VIDIOC_G_PARM:
    case VIDIOC_S_PARM:
        is->stream.parm.capture.capability = V4L2_CAP_TIMEPERFRAME;
        is->stream.parm.capture.timeperframe = (struct v4l2_fract){1, mode->fps};
        return 0;
    case VIDIOC_REQBUFS:
        is->buffers.count = BUFFERS;
        return 0;
    case VIDIOC_QUERYBUF:
        is->buffer.length = BUFFER_BYTES;
        is->buffer.m.offset = is->buffer.index * BUFFER_BYTES;
        return 0;
    case VIDIOC_DQBUF:
        return give_frame(fd, &is->buffer);
    case VIDIOC_G_INPUT:
    case VIDIOC_S_INPUT:
    case VIDIOC_ENUMINPUT:
    case VIDIOC_QBUF:
    case VIDIOC_STREAMON:
    case VIDIOC_STREAMOFF:
        return 0;
    }
    return refuse(ENOTTY);
}
