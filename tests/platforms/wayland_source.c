/* A compositor's end of a screen cast, built on PipeWire's own headers.
 *
 * Usage: wayland_source FORMAT. It prints its node's id. Its picture is a 40x30 window at 8,4 in
 * 64x48, with padded rows, as GNOME sends one. It sends a picture when it starts and for each 'n'
 * on its input; 'c' sends a corrupted one, 'e' an empty one, 'p' pauses and 'r' resumes. */
#include <pipewire/pipewire.h>
#include <spa/debug/types.h>
#include <spa/param/video/format-utils.h>
#include <spa/param/video/type-info.h>
#include <stdio.h>
#include <unistd.h>

enum { WIDTH = 64, HEIGHT = 48, STRIDE = WIDTH * 4 + 32, OFFSET = 64 };
static const struct spa_region WINDOW = {{8, 4}, {40, 30}};
static struct pw_stream *stream;
static struct pw_loop *loop;
static struct spa_source *repaint;
static const char *format;
static int sent;

/* The format's name gives the order of its bytes, or of its 10-bit fields from the top. */
static int put_pixel(uint8_t *to, int red, int green, int blue) {
    int deep = strstr(format, "210") != NULL, count = (int)strcspn(format, "_");
    uint32_t word = 0;
    for (int n = 0; n < count; n++) {
        int level = format[n] == 'R' ? red : format[n] == 'G' ? green : format[n] == 'B' ? blue : 0;
        word = word << 10 | (uint32_t)level << 2;
        to[n] = (uint8_t)level;
    }
    if (deep) memcpy(to, &word, 4);
    return count;
}

static void send_picture(char how) {
    struct pw_buffer *held = pw_stream_dequeue_buffer(stream);
    if (!held) return;
    struct spa_data *data = held->buffer->datas;
    struct spa_meta_region *crop =
        spa_buffer_find_meta_data(held->buffer, SPA_META_VideoCrop, sizeof *crop);
    if (crop) crop->region = WINDOW;
    sent += how == 'n';
    for (int y = 0; y < HEIGHT; y++) {
        uint8_t *to = (uint8_t *)data->data + OFFSET + y * STRIDE;
        for (int x = 0; x < WIDTH; x++) to += put_pixel(to, x, 100 + y, how == 'n' ? 200 + sent : 0);
    }
    int flags = how == 'n' ? 0 : SPA_CHUNK_FLAG_CORRUPTED;
    *data->chunk = (struct spa_chunk){OFFSET, how == 'e' ? 0 : STRIDE * HEIGHT, STRIDE, flags};
    pw_stream_queue_buffer(stream, held);
}

static void on_repaint(void *unused, uint64_t count) { send_picture('n'); }

static void on_state(void *unused, enum pw_stream_state old, enum pw_stream_state state,
                     const char *error) {
    if (old == PW_STREAM_STATE_CONNECTING) printf("%u\n", pw_stream_get_node_id(stream));
    fflush(stdout);
    struct timespec soon = {0, state == PW_STREAM_STATE_STREAMING ? 50000000 : 0};
    pw_loop_update_timer(loop, repaint, &soon, NULL, false);
}

static void on_param(void *unused, uint32_t id, const struct spa_pod *param) {
    if (id != SPA_PARAM_Format || !param) return;
    uint8_t space[1024];
    struct spa_pod_builder builder = SPA_POD_BUILDER_INIT(space, sizeof space);
    const struct spa_pod *params[2];
    params[0] = spa_pod_builder_add_object(
        &builder, SPA_TYPE_OBJECT_ParamBuffers, SPA_PARAM_Buffers, SPA_PARAM_BUFFERS_buffers,
        SPA_POD_Int(4), SPA_PARAM_BUFFERS_blocks, SPA_POD_Int(1), SPA_PARAM_BUFFERS_size,
        SPA_POD_Int(OFFSET + STRIDE * HEIGHT), SPA_PARAM_BUFFERS_stride, SPA_POD_Int(STRIDE));
    params[1] = spa_pod_builder_add_object(
        &builder, SPA_TYPE_OBJECT_ParamMeta, SPA_PARAM_Meta, SPA_PARAM_META_type,
        SPA_POD_Id(SPA_META_VideoCrop), SPA_PARAM_META_size,
        SPA_POD_Int(sizeof(struct spa_meta_region)));
    pw_stream_update_params(stream, params, 2);
}

static void on_input(void *unused, int fd, uint32_t mask) {
    char order;
    if (read(fd, &order, 1) != 1) _exit(0);
    if (order == 'p' || order == 'r') pw_stream_set_active(stream, order == 'r');
    else send_picture(order);
}

int main(int argc, char **argv) {
    static const struct pw_stream_events events = {
        PW_VERSION_STREAM_EVENTS, .state_changed = on_state, .param_changed = on_param};
    pw_init(NULL, NULL);
    format = argv[1];
    struct pw_main_loop *main_loop = pw_main_loop_new(NULL);
    loop = pw_main_loop_get_loop(main_loop);
    repaint = pw_loop_add_timer(loop, on_repaint, NULL);
    struct pw_properties *properties = pw_properties_new("media.class", "Video/Source", NULL);
    stream = pw_stream_new_simple(loop, "source", properties, &events, NULL);
    uint8_t space[1024];
    struct spa_pod_builder builder = SPA_POD_BUILDER_INIT(space, sizeof space);
    uint32_t layout = !strcmp(format, "xRGB_210LE")   ? SPA_VIDEO_FORMAT_xRGB_210LE
                      : !strcmp(format, "xBGR_210LE") ? SPA_VIDEO_FORMAT_xBGR_210LE
                      : spa_debug_type_find_type_short(spa_type_video_format, format);
    const struct spa_pod *offer = spa_pod_builder_add_object(
        &builder, SPA_TYPE_OBJECT_Format, SPA_PARAM_EnumFormat,
        SPA_FORMAT_mediaType, SPA_POD_Id(SPA_MEDIA_TYPE_video),
        SPA_FORMAT_mediaSubtype, SPA_POD_Id(SPA_MEDIA_SUBTYPE_raw),
        SPA_FORMAT_VIDEO_format, SPA_POD_Id(layout),
        SPA_FORMAT_VIDEO_size, SPA_POD_Rectangle(&SPA_RECTANGLE(WIDTH, HEIGHT)),
        SPA_FORMAT_VIDEO_framerate, SPA_POD_Fraction(&SPA_FRACTION(0, 1)),
        SPA_FORMAT_VIDEO_maxFramerate, SPA_POD_Fraction(&SPA_FRACTION(144, 1)));
    pw_stream_connect(stream, PW_DIRECTION_OUTPUT, PW_ID_ANY,
                      PW_STREAM_FLAG_DRIVER | PW_STREAM_FLAG_MAP_BUFFERS, &offer, 1);
    pw_loop_add_io(loop, STDIN_FILENO, SPA_IO_IN, false, on_input, NULL);
    return pw_main_loop_run(main_loop);
}
