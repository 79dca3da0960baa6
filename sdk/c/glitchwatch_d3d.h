/* Sends the frames of a Direct3D 11 or 12 game to the glitchwatch daemon. C99 or C++. MIT licence.
 *
 * In one source file, before any other include, and in place of glitchwatch.h:
 *
 *     #define GLITCHWATCH_IMPLEMENTATION
 *     #include "glitchwatch_d3d.h"
 *
 * Then:
 *
 *     glitchwatch_d3d *watch = glitchwatch_d3d_open(NULL);
 *     glitchwatch_d3d_capture(watch, swap_chain, queue);    before each Present
 *     glitchwatch_d3d_close(watch);
 *
 * A NULL `watch` is accepted everywhere and does nothing.
 */
#include "glitchwatch_ring.h"

#ifndef GLITCHWATCH_D3D_H
#define GLITCHWATCH_D3D_H

#ifdef __cplusplus
typedef struct IDXGISwapChain glitchwatch_swap_chain;
typedef struct ID3D12CommandQueue glitchwatch_queue;
extern "C" {
#else /* where an IDXGISwapChain3 would need a cast */
typedef void glitchwatch_swap_chain;
typedef void glitchwatch_queue;
#endif

typedef struct glitchwatch_d3d glitchwatch_d3d;

/* As glitchwatch_open. `options` may be NULL. It needs no device yet. */
GLITCHWATCH_API glitchwatch_d3d *glitchwatch_d3d_open(const glitchwatch_options *options);

/* Just before Present, on that thread. It starts a copy of the back buffer, sends the earlier
 * copies that have ended, and waits for none. `queue` is the one that a Direct3D 12 swap chain was
 * made with, and NULL for Direct3D 11. */
GLITCHWATCH_API void glitchwatch_d3d_capture(glitchwatch_d3d *watch,
                                             glitchwatch_swap_chain *swap_chain,
                                             glitchwatch_queue *queue);

/* Sends the last frames, reports a removed device and closes the client, in under a second. No
 * other call may overlap or follow, and no other thread may be using the immediate context. */
GLITCHWATCH_API void glitchwatch_d3d_close(glitchwatch_d3d *watch);

/* For the rest of glitchwatch.h: the context, states, markers and reports. Do not close it. */
GLITCHWATCH_API glitchwatch_client *glitchwatch_d3d_client(glitchwatch_d3d *watch);

/* A swap chain does not tell its colour space, so call this beside SetColorSpace1. With 1, ten bits
 * are HDR10. With 0, half floats have white at 1. Until then, ten bits are sRGB and half floats are
 * scRGB, as in a new swap chain. Any thread may call it. */
GLITCHWATCH_API void glitchwatch_d3d_set_hdr(glitchwatch_d3d *watch, int is_hdr);

#ifdef __cplusplus
}
#endif
#endif /* GLITCHWATCH_D3D_H */

/* Nothing below is public. */
#if defined(GLITCHWATCH_IMPLEMENTATION) && !defined(GWI_D3D_IMPLEMENTED)
#define GWI_D3D_IMPLEMENTED

#ifndef _WIN32
#error "glitchwatch_d3d.h is for Windows. Elsewhere, include glitchwatch.h."
#endif
#include <d3d11.h>
#include <d3d12.h>
#include <d3dcompiler.h>
#include <dxgi1_4.h>
#ifdef _MSC_VER
#pragma comment(lib, "user32.lib")
#endif

enum {
  GWI_WATCH_MS = 50,       /* between the timer's looks */
  GWI_IDLE_MS = 60,        /* with no present for this long, the timer sends what has been read */
  GWI_ABANDONED_MS = 1000, /* then a smaller swap chain may take the followed one's place */
  GWI_DRAIN_MS = 300,      /* the longest wait for the last copies */
  GWI_LOCK_WAIT_MS = 100,  /* the longest that a swap chain's destructor waits for us */
  GWI_NO_DAEMON_MS = 3000  /* before saying that there is none */
};

/* ---- COM, from either language -------------------------------------------------------------- */

#if defined(__cplusplus) && !defined(CINTERFACE)
#define GWI_CALL(object, method, ...) (object)->method(__VA_ARGS__)
#define GWI_CALL0(object, method) (object)->method()
#ifdef _MSC_VER
#define GWI_GET(object, method, result) (*(result) = (object)->method())
#else
#define GWI_GET(object, method, result) (object)->method(result)
#endif
#else
#define GWI_CALL(object, method, ...) (object)->lpVtbl->method(object, __VA_ARGS__)
#define GWI_CALL0(object, method) (object)->lpVtbl->method(object)
/* Windows SDKs differ in how they declare a method that gives a struct, but all call it so. */
typedef void *(STDMETHODCALLTYPE *gwi_getter)(void *, void *);
#define GWI_GET(object, method, result) \
  ((gwi_getter)(void (*)(void))(object)->lpVtbl->method)(object, result)
#endif
#ifdef __cplusplus
#define GWI_ID(id) (id)
#else
#define GWI_ID(id) (&(id))
#endif
#define GWI_OUT(id, pointer) GWI_ID(id), (void **)&(pointer)
#define GWI_RELEASE(object)                 \
  do {                                      \
    if (object) GWI_CALL0(object, Release); \
    (object) = NULL;                        \
  } while (0)

/* Written out, so that the game needs no library of them. MinGW's lacks Direct3D 12's. */
#define GWI_GUID(name, a, b, c, ...) static const GUID name = {a, b, c, {__VA_ARGS__}}
GWI_GUID(gwi_unknown, 0, 0, 0, 0xc0, 0, 0, 0, 0, 0, 0, 0x46);
GWI_GUID(gwi_chain3, 0x94d99bdb, 0xf1f8, 0x4ab0, 0xb2, 0x36, 0x7d, 0xa0, 0x17, 0x0e, 0xda, 0xb1);
GWI_GUID(gwi_device11, 0xdb6f6ddb, 0xac77, 0x4e88, 0x82, 0x53, 0x81, 0x9d, 0xf9, 0xbb, 0xf1, 0x40);
GWI_GUID(gwi_texture, 0x6f15aaf2, 0xd208, 0x4e89, 0x9a, 0xb4, 0x48, 0x95, 0x35, 0xd3, 0x4f, 0x9c);
GWI_GUID(gwi_device12, 0x189819f1, 0x1db6, 0x4b57, 0xbe, 0x54, 0x18, 0x21, 0x33, 0x9b, 0x85, 0xf7);
GWI_GUID(gwi_resource, 0x696442be, 0xa72e, 0x4059, 0xbc, 0x79, 0x5b, 0x5c, 0x98, 0x04, 0x0f, 0xad);
GWI_GUID(gwi_allocator, 0x6102dee4, 0xaf59, 0x4b09, 0xb9, 0x99, 0xb4, 0x4d, 0x73, 0xf0, 0x9b, 0x24);
GWI_GUID(gwi_list, 0x5b160d0f, 0xac1b, 0x4185, 0x8b, 0xa8, 0xb3, 0xae, 0x42, 0xa5, 0xa4, 0x55);
GWI_GUID(gwi_fence, 0x0a753dcf, 0xc4d8, 0x4b91, 0xad, 0xf6, 0xbe, 0x5a, 0x60, 0xd9, 0x5a, 0x76);
GWI_GUID(gwi_heap, 0x8efb471d, 0x616c, 0x4f49, 0x90, 0xf7, 0x12, 0x7b, 0xb7, 0x63, 0xfa, 0x51);
GWI_GUID(gwi_signature, 0xc54a6b66, 0x72df, 0x4ee8, 0x8b, 0xe5, 0xa9, 0x46, 0xa1, 0x42, 0x92, 0x14);
GWI_GUID(gwi_pipeline, 0x765a30f3, 0xf624, 0x4c6f, 0xa8, 0x28, 0xac, 0xe9, 0x48, 0x62, 0x24, 0x45);
GWI_GUID(gwi_tag_key, 0, 0x676c, 0x7774, 0x9d, 0x31, 0x5e, 0xc4, 0x07, 0xb8, 0x62, 0xfa); /* ours */

/* ---- State ---------------------------------------------------------------------------------- */

typedef struct gwi_slot {
  glitchwatch_frame frame; /* with no pixels */
  DXGI_FORMAT format;
  ID3D11Texture2D *staging;
  ID3D11Query *copied;
  ID3D12Resource *buffer;
  ID3D12CommandAllocator *allocator;
  ID3D12GraphicsCommandList *list;
  UINT64 fence_value;
} gwi_slot;

/* For one size and format of back buffer, which is copied to `whole` and drawn into `shrunk`. */
typedef struct gwi_shrinker {
  UINT width, height; /* the back buffer's; 0 until it is ready */
  DXGI_FORMAT format;
  int has_failed;
  ID3D11Texture2D *whole11, *shrunk11;
  ID3D11CommandList *drawing;
  ID3D12Resource *whole12, *shrunk12;
  ID3D12DescriptorHeap *source, *target;
  ID3D12RootSignature *signature;
  ID3D12PipelineState *pipeline;
} gwi_shrinker;

struct glitchwatch_d3d {
  glitchwatch_client *client;
  PTP_TIMER timer;
  volatile LONG users;              /* the game until it closes, and each tag */
  volatile LONG chain_id, ended_id; /* when they are equal, the followed swap chain is no more */
  volatile LONG hdr;                /* -1 until the game says */
  SRWLOCK lock;

  /* Under the lock. No reference to the swap chain or a back buffer outlasts a call. */
  glitchwatch_ring ring;
  const void *followed; /* only compared; NULL if there is none */
  HWND window;
  uint64_t area;
  ULONGLONG opened_ms, presented_ms;
  glitchwatch_status status;
  char problem[GWI_MAX_DETAIL_BYTES]; /* the latest that was logged */
  int has_sought_daemon, has_reported_removal, has_buffers, cannot_map, was_shown;
  gwi_slot slots[GLITCHWATCH_RING_SLOTS];
  gwi_shrinker shrinker;

  ID3D11Device *device11;
  ID3D11DeviceContext *context;
  ID3D11Texture2D *resolved; /* for a back buffer with several samples */
  int is_single_threaded;

  ID3D12Device *device12;
  ID3D12CommandQueue *queue;
  ID3D12Fence *fence;
  UINT64 fence_value;
};

/* ---- Saying why there are no frames --------------------------------------------------------- */

/* Many games have no console, and many testers no debugger. */
static void gwi_log_line(const char *line) {
  OutputDebugStringA(line);
  fputs(line, stderr);
}

static void gwi_log(const char *cause) {
  char line[GWI_MAX_DETAIL_BYTES + 64];
  snprintf(line, sizeof line, "glitchwatch gets no frames from this game: %s.\n", cause);
  gwi_log_line(line);
}

/* It leaves alone a status that the game has set. */
static void gwi_d3d_set_status(glitchwatch_d3d *watch, glitchwatch_status status, const char *why) {
  if (status == watch->status && status != GLITCHWATCH_DOWN) return;
  watch->status = status;
  glitchwatch_set_status(watch->client, status, why);
}

/* Gives 0. */
static int gwi_complain(glitchwatch_d3d *watch, const char *cause) {
  gwi_d3d_set_status(watch, GLITCHWATCH_DOWN, cause);
  if (strcmp(cause, watch->problem)) gwi_log(cause);
  snprintf(watch->problem, sizeof watch->problem, "%s", cause);
  return 0;
}

static const char *gwi_name_removal(HRESULT reason) {
  if (reason == DXGI_ERROR_DEVICE_HUNG) return "the GPU hung";
  if (reason == DXGI_ERROR_DEVICE_RESET) return "the GPU was reset";
  if (reason == DXGI_ERROR_DEVICE_REMOVED) return "the GPU or its driver went away";
  if (reason == DXGI_ERROR_DRIVER_INTERNAL_ERROR) return "an error in the driver";
  return reason == DXGI_ERROR_INVALID_CALL ? "an invalid call" : "another error";
}

/* Reports it, once for each device. */
static int gwi_is_removed(glitchwatch_d3d *watch) {
  char text[200];
  HRESULT reason = S_OK;
  if (watch->device11) reason = GWI_CALL0(watch->device11, GetDeviceRemovedReason);
  if (watch->device12) reason = GWI_CALL0(watch->device12, GetDeviceRemovedReason);
  if (SUCCEEDED(reason)) return 0;
  snprintf(text, sizeof text, "Direct3D device removed: %s (0x%08lX)", gwi_name_removal(reason),
           (unsigned long)reason);
  if (!watch->has_reported_removal) glitchwatch_report(watch->client, text, GLITCHWATCH_CRITICAL);
  watch->has_reported_removal = 1;
  gwi_complain(watch, "its Direct3D device was removed. Frames resume when it makes a new one");
  return 1;
}

/* Whether `result` is a success. If not, it says so. */
static int gwi_worked(glitchwatch_d3d *watch, HRESULT result, const char *method) {
  char cause[200];
  if (SUCCEEDED(result)) return 1;
  if (gwi_is_removed(watch)) return 0;
  snprintf(cause, sizeof cause, "Direct3D's %s failed with 0x%08lX. %s", method,
           (unsigned long)result,
           result == E_OUTOFMEMORY ? "Memory ran out, so try a smaller window"
                                   : "Run it with the debug layer to see why");
  return gwi_complain(watch, cause);
}

#define GWI_TRY(watch, object, method, ...) \
  gwi_worked(watch, GWI_CALL(object, method, __VA_ARGS__), #method)

/* ---- Shrinking. Direct3D has no blit that scales, so one triangle is drawn. ----------------- */

#define GWI_OK(...) SUCCEEDED(GWI_CALL(__VA_ARGS__))
#define GWI_FIND(type, module, name) ((type)(void (*)(void))GetProcAddress(module, name))
#define GWI_CODE(blob) GWI_CALL0(blob, GetBufferPointer), GWI_CALL0(blob, GetBufferSize)

/* NULL if it fails. The compiler is part of Windows from 8.1 on. */
static ID3DBlob *gwi_compile(const char *profile) {
  static const char corners[] =
      "void main(uint id : SV_VertexID, out float4 at : SV_Position, out float2 uv : TEXCOORD0) {"
      "  float n = (float)id;"
      "  float2 corner = float2(2 * n * (2 - n), n * (n - 1));"
      "  uv = corner;"
      "  at = float4(2 * corner.x - 1, 1 - 2 * corner.y, 0, 1);"
      "}";
  static const char pixels[] =
      "Texture2D whole : register(t0);"
      "SamplerState smooth : register(s0);"
      "float4 main(float4 at : SV_Position, float2 uv : TEXCOORD0) : SV_Target {"
      "  return whole.Sample(smooth, uv);"
      "}";
  const char *text = *profile == 'v' ? corners : pixels;
  HMODULE library = LoadLibraryExW(L"d3dcompiler_47.dll", NULL, LOAD_LIBRARY_SEARCH_SYSTEM32);
  pD3DCompile compile = library ? GWI_FIND(pD3DCompile, library, "D3DCompile") : NULL;
  ID3DBlob *code = NULL;
  if (compile) compile(text, strlen(text), NULL, NULL, NULL, "main", profile, 0, 0, &code, NULL);
  return code;
}

static void gwi_free_shrinker(gwi_shrinker *shrinker) {
  GWI_RELEASE(shrinker->drawing);
  GWI_RELEASE(shrinker->whole11);
  GWI_RELEASE(shrinker->shrunk11);
  GWI_RELEASE(shrinker->pipeline);
  GWI_RELEASE(shrinker->signature);
  GWI_RELEASE(shrinker->source);
  GWI_RELEASE(shrinker->target);
  GWI_RELEASE(shrinker->whole12);
  GWI_RELEASE(shrinker->shrunk12);
  memset(shrinker, 0, sizeof *shrinker);
}

static int gwi_shrinker_fits(const gwi_shrinker *shrinker, UINT width, UINT height,
                             DXGI_FORMAT format) {
  return shrinker->width == width && shrinker->height == height && shrinker->format == format;
}

/* After a failure, frames are read whole for as long as this swap chain is followed. */
static void gwi_note_shrinker(gwi_shrinker *shrinker, int is_made, UINT width, UINT height,
                              DXGI_FORMAT format) {
  if (is_made) {
    shrinker->width = width, shrinker->height = height, shrinker->format = format;
    return;
  }
  gwi_free_shrinker(shrinker);
  shrinker->has_failed = 1;
  gwi_log_line("glitchwatch cannot shrink this game's frames, so it reads them whole.\n");
}

/* ---- Slots ---------------------------------------------------------------------------------- */

/* The bytes of an _SRGB buffer are what the screen shows, as are those of a plain one. */
static int gwi_choose_format(glitchwatch_d3d *watch, DXGI_FORMAT from, glitchwatch_format *to) {
  char cause[200];
  if (from == DXGI_FORMAT_R8G8B8A8_UNORM || from == DXGI_FORMAT_R8G8B8A8_UNORM_SRGB) {
    *to = GLITCHWATCH_RGBA;
  } else if (from == DXGI_FORMAT_B8G8R8A8_UNORM || from == DXGI_FORMAT_B8G8R8A8_UNORM_SRGB ||
             from == DXGI_FORMAT_B8G8R8X8_UNORM || from == DXGI_FORMAT_B8G8R8X8_UNORM_SRGB) {
    *to = GLITCHWATCH_BGRA;
  } else if (from == DXGI_FORMAT_R10G10B10A2_UNORM) {
    *to = watch->hdr == 1 ? GLITCHWATCH_RGB10A2_PQ : GLITCHWATCH_RGB10A2;
  } else if (from == DXGI_FORMAT_R16G16B16A16_FLOAT) {
    *to = watch->hdr == 0 ? GLITCHWATCH_RGBA16F : GLITCHWATCH_RGBA16F_SCRGB;
  } else {
    snprintf(cause, sizeof cause,
             "its back buffer has DXGI_FORMAT %d. Use R8G8B8A8, B8G8R8A8, R10G10B10A2_UNORM or "
             "R16G16B16A16_FLOAT",
             (int)from);
    return gwi_complain(watch, cause);
  }
  return 1;
}

/* The slot is free, so the GPU is done with a buffer that no longer fits. */
static int gwi_fit_slot(glitchwatch_d3d *watch, gwi_slot *slot, UINT width, UINT height,
                        DXGI_FORMAT format) {
  if (slot->frame.width != width || slot->frame.height != height || slot->format != format) {
    GWI_RELEASE(slot->staging);
    GWI_RELEASE(slot->buffer);
  }
  slot->frame.width = width, slot->frame.height = height, slot->format = format;
  watch->has_buffers = 1;
  if (!gwi_choose_format(watch, format, &slot->frame.format)) return 0;
  if ((uint64_t)gwi_row_bytes(&slot->frame) * height <= GWI_MAX_FRAME_BYTES) return 1;
  return gwi_complain(watch, "its back buffer is over 256 MiB. Try a smaller window");
}

static void gwi_free_slots(glitchwatch_d3d *watch) {
  for (gwi_slot *slot = watch->slots; slot < watch->slots + GLITCHWATCH_RING_SLOTS; slot++) {
    GWI_RELEASE(slot->staging);
    GWI_RELEASE(slot->copied);
    GWI_RELEASE(slot->list);
    GWI_RELEASE(slot->allocator);
    GWI_RELEASE(slot->buffer);
  }
  GWI_RELEASE(watch->resolved);
  gwi_free_shrinker(&watch->shrinker);
  watch->has_buffers = 0;
}

/* Sends the oldest slot's pixels, or gives them up if Map failed. Gives whether it worked. */
static int gwi_send_mapped(glitchwatch_d3d *watch, const gwi_slot *slot, HRESULT mapped,
                           const void *pixels) {
  glitchwatch_frame frame = slot->frame;
  frame.pixels = pixels;
  watch->cannot_map = !gwi_worked(watch, mapped, "Map");
  glitchwatch_ring_finish(&watch->ring, watch->cannot_map ? NULL : &frame);
  return !watch->cannot_map;
}

/* ---- Direct3D 11 ---------------------------------------------------------------------------- */

static int gwi_resolve11(glitchwatch_d3d *watch, ID3D11Texture2D *back, D3D11_TEXTURE2D_DESC desc) {
  if (watch->resolved) {
    D3D11_TEXTURE2D_DESC old;
    GWI_CALL(watch->resolved, GetDesc, &old);
    if (old.Width != desc.Width || old.Height != desc.Height || old.Format != desc.Format)
      GWI_RELEASE(watch->resolved);
  }
  desc.Usage = D3D11_USAGE_DEFAULT, desc.CPUAccessFlags = 0;
  if (!watch->resolved &&
      !GWI_TRY(watch, watch->device11, CreateTexture2D, &desc, NULL, &watch->resolved))
    return 0;
  GWI_CALL(watch->context, ResolveSubresource, (ID3D11Resource *)watch->resolved, 0,
           (ID3D11Resource *)back, 0, desc.Format);
  return 1;
}

/* On a context of its own, so that the game's keeps its state. The list holds what it uses. */
static int gwi_record_shrinking11(gwi_shrinker *shrinker, ID3D11Device *device, ID3DBlob *corners,
                                  ID3DBlob *pixels, const D3D11_TEXTURE2D_DESC *shrunk) {
  const D3D11_VIEWPORT all = {0, 0, (FLOAT)shrunk->Width, (FLOAT)shrunk->Height, 0, 1};
  ID3D11DeviceContext *own = NULL;
  ID3D11VertexShader *vertex_shader = NULL;
  ID3D11PixelShader *pixel_shader = NULL;
  ID3D11ShaderResourceView *source = NULL;
  ID3D11RenderTargetView *target = NULL;
  int is_made =
      GWI_OK(device, CreateDeferredContext, 0, &own) &&
      GWI_OK(device, CreateVertexShader, GWI_CODE(corners), NULL, &vertex_shader) &&
      GWI_OK(device, CreatePixelShader, GWI_CODE(pixels), NULL, &pixel_shader) &&
      GWI_OK(device, CreateShaderResourceView, (ID3D11Resource *)shrinker->whole11, NULL,
             &source) &&
      GWI_OK(device, CreateRenderTargetView, (ID3D11Resource *)shrinker->shrunk11, NULL, &target);
  if (is_made) { /* the default sampler is linear, and clamps */
    GWI_CALL(own, IASetPrimitiveTopology, D3D11_PRIMITIVE_TOPOLOGY_TRIANGLELIST);
    GWI_CALL(own, VSSetShader, vertex_shader, NULL, 0);
    GWI_CALL(own, PSSetShader, pixel_shader, NULL, 0);
    GWI_CALL(own, PSSetShaderResources, 0, 1, &source);
    GWI_CALL(own, RSSetViewports, 1, &all);
    GWI_CALL(own, OMSetRenderTargets, 1, &target, NULL);
    GWI_CALL(own, Draw, 3, 0);
    is_made = GWI_OK(own, FinishCommandList, FALSE, &shrinker->drawing);
  }
  GWI_RELEASE(own);
  GWI_RELEASE(target);
  GWI_RELEASE(source);
  GWI_RELEASE(pixel_shader);
  GWI_RELEASE(vertex_shader);
  return is_made;
}

static int gwi_make_shrinker11(glitchwatch_d3d *watch, D3D11_TEXTURE2D_DESC whole,
                               D3D11_TEXTURE2D_DESC shrunk) {
  gwi_shrinker *shrinker = &watch->shrinker;
  ID3DBlob *corners = gwi_compile("vs_4_0"), *pixels = gwi_compile("ps_4_0");
  int is_made;
  gwi_free_shrinker(shrinker);
  whole.BindFlags = D3D11_BIND_SHADER_RESOURCE, shrunk.BindFlags = D3D11_BIND_RENDER_TARGET;
  is_made = corners && pixels &&
            GWI_OK(watch->device11, CreateTexture2D, &whole, NULL, &shrinker->whole11) &&
            GWI_OK(watch->device11, CreateTexture2D, &shrunk, NULL, &shrinker->shrunk11) &&
            gwi_record_shrinking11(shrinker, watch->device11, corners, pixels, &shrunk);
  GWI_RELEASE(corners);
  GWI_RELEASE(pixels);
  gwi_note_shrinker(shrinker, is_made, whole.Width, whole.Height, whole.Format);
  return is_made;
}

/* If it gives 1, the frame is in `shrunk11`, and `desc` has that size. */
static int gwi_shrink11(glitchwatch_d3d *watch, ID3D11Texture2D *back, int has_samples,
                        D3D11_TEXTURE2D_DESC *desc) {
  gwi_shrinker *shrinker = &watch->shrinker;
  D3D11_TEXTURE2D_DESC shrunk = *desc;
  if (shrinker->has_failed) return 0;
  if (!glitchwatch_shrink_size(watch->client, &shrunk.Width, &shrunk.Height)) return 0;
  if (!gwi_shrinker_fits(shrinker, desc->Width, desc->Height, desc->Format) &&
      !gwi_make_shrinker11(watch, *desc, shrunk))
    return 0;
  if (has_samples)
    GWI_CALL(watch->context, ResolveSubresource, (ID3D11Resource *)shrinker->whole11, 0,
             (ID3D11Resource *)back, 0, desc->Format);
  else
    GWI_CALL(watch->context, CopySubresourceRegion, (ID3D11Resource *)shrinker->whole11, 0, 0, 0, 0,
             (ID3D11Resource *)back, 0, NULL);
  GWI_CALL(watch->context, ExecuteCommandList, shrinker->drawing, TRUE /* restores the state */);
  *desc = shrunk;
  return 1;
}

/* It changes none of the context's state. */
static int gwi_copy11(glitchwatch_d3d *watch, gwi_slot *slot, ID3D11Texture2D *back) {
  const D3D11_QUERY_DESC event = {D3D11_QUERY_EVENT, 0};
  D3D11_TEXTURE2D_DESC desc;
  int has_samples;
  GWI_CALL(back, GetDesc, &desc);
  watch->area = (uint64_t)desc.Width * desc.Height;
  has_samples = desc.SampleDesc.Count > 1;
  desc.MipLevels = desc.ArraySize = 1; /* of a stereo pair, the left eye */
  desc.SampleDesc.Count = 1, desc.SampleDesc.Quality = 0;
  desc.Usage = D3D11_USAGE_DEFAULT, desc.BindFlags = desc.CPUAccessFlags = desc.MiscFlags = 0;
  if (gwi_shrink11(watch, back, has_samples, &desc))
    back = watch->shrinker.shrunk11, has_samples = 0;
  if (!gwi_fit_slot(watch, slot, desc.Width, desc.Height, desc.Format)) return 0;
  desc.Usage = D3D11_USAGE_STAGING, desc.CPUAccessFlags = D3D11_CPU_ACCESS_READ;
  if (!slot->staging &&
      !GWI_TRY(watch, watch->device11, CreateTexture2D, &desc, NULL, &slot->staging))
    return 0;
  if (!slot->copied && !GWI_TRY(watch, watch->device11, CreateQuery, &event, &slot->copied))
    return 0;
  if (has_samples && !gwi_resolve11(watch, back, desc)) return 0;
  GWI_CALL(watch->context, CopySubresourceRegion, (ID3D11Resource *)slot->staging, 0, 0, 0, 0,
           (ID3D11Resource *)(has_samples ? watch->resolved : back), 0, NULL);
  GWI_CALL(watch->context, End, (ID3D11Asynchronous *)slot->copied);
  return 1;
}

static int gwi_start11(glitchwatch_d3d *watch, gwi_slot *slot, IDXGISwapChain *chain) {
  ID3D11Texture2D *back = NULL;
  int is_started = GWI_TRY(watch, chain, GetBuffer, 0, GWI_OUT(gwi_texture, back)) &&
                   gwi_copy11(watch, slot, back);
  GWI_RELEASE(back);
  return is_started;
}

/* 0 while the GPU is still at work on it. */
static int gwi_finish11(glitchwatch_d3d *watch, gwi_slot *slot) {
  ID3D11Resource *staging = (ID3D11Resource *)slot->staging;
  D3D11_MAPPED_SUBRESOURCE memory = {NULL, 0, 0};
  HRESULT mapped;
  /* The query comes first, since Wine's Map waits whatever its flag says. */
  if (GWI_CALL(watch->context, GetData, (ID3D11Asynchronous *)slot->copied, NULL, 0,
               D3D11_ASYNC_GETDATA_DONOTFLUSH) == S_FALSE)
    return 0;
  mapped = GWI_CALL(watch->context, Map, staging, 0, D3D11_MAP_READ, D3D11_MAP_FLAG_DO_NOT_WAIT,
                    &memory);
  if (mapped == DXGI_ERROR_WAS_STILL_DRAWING) return 0;
  slot->frame.stride_bytes = memory.RowPitch;
  if (gwi_send_mapped(watch, slot, mapped, memory.pData))
    GWI_CALL(watch->context, Unmap, staging, 0);
  return 1;
}

/* ---- Direct3D 12 ---------------------------------------------------------------------------- */

static int gwi_make_buffer12(glitchwatch_d3d *watch, gwi_slot *slot, UINT64 size) {
  D3D12_HEAP_PROPERTIES heap;
  D3D12_RESOURCE_DESC desc;
  memset(&heap, 0, sizeof heap);
  memset(&desc, 0, sizeof desc);
  heap.Type = D3D12_HEAP_TYPE_READBACK;
  desc.Dimension = D3D12_RESOURCE_DIMENSION_BUFFER, desc.Layout = D3D12_TEXTURE_LAYOUT_ROW_MAJOR;
  desc.Width = size, desc.Height = 1, desc.DepthOrArraySize = 1, desc.MipLevels = 1;
  desc.SampleDesc.Count = 1;
  return GWI_TRY(watch, watch->device12, CreateCommittedResource, &heap, D3D12_HEAP_FLAG_NONE,
                 &desc, D3D12_RESOURCE_STATE_COPY_DEST, NULL, GWI_OUT(gwi_resource, slot->buffer));
}

static int gwi_open_list12(glitchwatch_d3d *watch, gwi_slot *slot) {
  const D3D12_COMMAND_LIST_TYPE direct = D3D12_COMMAND_LIST_TYPE_DIRECT;
  if (slot->list)
    return gwi_worked(watch, GWI_CALL0(slot->allocator, Reset), "Reset") &&
           GWI_TRY(watch, slot->list, Reset, slot->allocator, NULL);
  GWI_RELEASE(slot->allocator);
  return GWI_TRY(watch, watch->device12, CreateCommandAllocator, direct,
                 GWI_OUT(gwi_allocator, slot->allocator)) &&
         GWI_TRY(watch, watch->device12, CreateCommandList, 0, direct, slot->allocator, NULL,
                 GWI_OUT(gwi_list, slot->list));
}

static void gwi_transition12(gwi_slot *slot, ID3D12Resource *texture, D3D12_RESOURCE_STATES before,
                             D3D12_RESOURCE_STATES after) {
  D3D12_RESOURCE_BARRIER barrier;
  memset(&barrier, 0, sizeof barrier);
  barrier.Type = D3D12_RESOURCE_BARRIER_TYPE_TRANSITION;
  barrier.Transition.pResource = texture;
  barrier.Transition.StateBefore = before, barrier.Transition.StateAfter = after;
  GWI_CALL(slot->list, ResourceBarrier, 1, &barrier);
}

static int gwi_make_signature12(gwi_shrinker *shrinker, ID3D12Device *device) {
  typedef HRESULT(WINAPI * serializer)(const D3D12_ROOT_SIGNATURE_DESC *,
                                       D3D_ROOT_SIGNATURE_VERSION, ID3DBlob **, ID3DBlob **);
  const D3D12_DESCRIPTOR_RANGE texture = {D3D12_DESCRIPTOR_RANGE_TYPE_SRV, 1, 0, 0, 0};
  HMODULE library = GetModuleHandleW(L"d3d12.dll");
  serializer serialize =
      library ? GWI_FIND(serializer, library, "D3D12SerializeRootSignature") : NULL;
  D3D12_ROOT_PARAMETER table;
  D3D12_STATIC_SAMPLER_DESC sampler;
  const D3D12_ROOT_SIGNATURE_DESC desc = {1, &table, 1, &sampler, D3D12_ROOT_SIGNATURE_FLAG_NONE};
  ID3DBlob *code = NULL;
  int is_made;
  memset(&table, 0, sizeof table);
  memset(&sampler, 0, sizeof sampler);
  table.ParameterType = D3D12_ROOT_PARAMETER_TYPE_DESCRIPTOR_TABLE;
  table.DescriptorTable.NumDescriptorRanges = 1, table.DescriptorTable.pDescriptorRanges = &texture;
  sampler.Filter = D3D12_FILTER_MIN_MAG_MIP_LINEAR;
  sampler.AddressU = sampler.AddressV = sampler.AddressW = D3D12_TEXTURE_ADDRESS_MODE_CLAMP;
  sampler.ComparisonFunc = D3D12_COMPARISON_FUNC_NEVER, sampler.MaxLOD = D3D12_FLOAT32_MAX;
  table.ShaderVisibility = sampler.ShaderVisibility = D3D12_SHADER_VISIBILITY_PIXEL;
  is_made = serialize && SUCCEEDED(serialize(&desc, D3D_ROOT_SIGNATURE_VERSION_1, &code, NULL)) &&
            GWI_OK(device, CreateRootSignature, 0, GWI_CODE(code),
                   GWI_OUT(gwi_signature, shrinker->signature));
  GWI_RELEASE(code);
  return is_made;
}

static int gwi_make_pipeline12(gwi_shrinker *shrinker, ID3D12Device *device, DXGI_FORMAT format) {
  ID3DBlob *corners = gwi_compile("vs_5_0"), *pixels = gwi_compile("ps_5_0");
  int is_made = corners && pixels && gwi_make_signature12(shrinker, device);
  if (is_made) {
    const D3D12_SHADER_BYTECODE vertex_code = {GWI_CODE(corners)}, pixel_code = {GWI_CODE(pixels)};
    D3D12_GRAPHICS_PIPELINE_STATE_DESC desc;
    memset(&desc, 0, sizeof desc);
    desc.pRootSignature = shrinker->signature, desc.VS = vertex_code, desc.PS = pixel_code;
    desc.BlendState.RenderTarget[0].RenderTargetWriteMask = D3D12_COLOR_WRITE_ENABLE_ALL;
    desc.RasterizerState.FillMode = D3D12_FILL_MODE_SOLID;
    desc.RasterizerState.CullMode = D3D12_CULL_MODE_NONE;
    desc.PrimitiveTopologyType = D3D12_PRIMITIVE_TOPOLOGY_TYPE_TRIANGLE;
    desc.NumRenderTargets = 1, desc.RTVFormats[0] = format;
    desc.SampleDesc.Count = 1, desc.SampleMask = ~0u;
    is_made = GWI_OK(device, CreateGraphicsPipelineState, &desc,
                     GWI_OUT(gwi_pipeline, shrinker->pipeline));
  }
  GWI_RELEASE(corners);
  GWI_RELEASE(pixels);
  return is_made;
}

/* Between frames, `whole12` is a copy's target and `shrunk12` a copy's source. */
static int gwi_make_textures12(gwi_shrinker *shrinker, ID3D12Device *device,
                               D3D12_RESOURCE_DESC whole, D3D12_RESOURCE_DESC shrunk) {
  const D3D12_DESCRIPTOR_HEAP_DESC source = {D3D12_DESCRIPTOR_HEAP_TYPE_CBV_SRV_UAV, 1,
                                             D3D12_DESCRIPTOR_HEAP_FLAG_SHADER_VISIBLE, 0};
  const D3D12_DESCRIPTOR_HEAP_DESC target = {D3D12_DESCRIPTOR_HEAP_TYPE_RTV, 1,
                                             D3D12_DESCRIPTOR_HEAP_FLAG_NONE, 0};
  D3D12_HEAP_PROPERTIES heap;
  D3D12_CPU_DESCRIPTOR_HANDLE view;
  memset(&heap, 0, sizeof heap);
  heap.Type = D3D12_HEAP_TYPE_DEFAULT;
  whole.Flags = D3D12_RESOURCE_FLAG_NONE, shrunk.Flags = D3D12_RESOURCE_FLAG_ALLOW_RENDER_TARGET;
  if (!GWI_OK(device, CreateCommittedResource, &heap, D3D12_HEAP_FLAG_NONE, &whole,
              D3D12_RESOURCE_STATE_COPY_DEST, NULL, GWI_OUT(gwi_resource, shrinker->whole12)) ||
      !GWI_OK(device, CreateCommittedResource, &heap, D3D12_HEAP_FLAG_NONE, &shrunk,
              D3D12_RESOURCE_STATE_COPY_SOURCE, NULL, GWI_OUT(gwi_resource, shrinker->shrunk12)) ||
      !GWI_OK(device, CreateDescriptorHeap, &source, GWI_OUT(gwi_heap, shrinker->source)) ||
      !GWI_OK(device, CreateDescriptorHeap, &target, GWI_OUT(gwi_heap, shrinker->target)))
    return 0;
  GWI_GET(shrinker->source, GetCPUDescriptorHandleForHeapStart, &view);
  GWI_CALL(device, CreateShaderResourceView, shrinker->whole12, NULL, view);
  GWI_GET(shrinker->target, GetCPUDescriptorHandleForHeapStart, &view);
  GWI_CALL(device, CreateRenderTargetView, shrinker->shrunk12, NULL, view);
  return 1;
}

/* 1 if the frame is to be shrunk, to the size that `desc` then has. -1 if it must be dropped, since
 * the GPU is still shrinking frames of another size. */
static int gwi_prepare_shrinker12(glitchwatch_d3d *watch, const gwi_slot *slot,
                                  D3D12_RESOURCE_DESC *desc) {
  gwi_shrinker *shrinker = &watch->shrinker;
  D3D12_RESOURCE_DESC whole = *desc, shrunk;
  uint32_t width = (uint32_t)desc->Width, height = desc->Height;
  if (shrinker->has_failed || !glitchwatch_shrink_size(watch->client, &width, &height)) return 0;
  whole.Alignment = 0, whole.Layout = D3D12_TEXTURE_LAYOUT_UNKNOWN;
  whole.DepthOrArraySize = whole.MipLevels = 1;
  shrunk = whole, shrunk.Width = width, shrunk.Height = height;
  if (!gwi_shrinker_fits(shrinker, (UINT)whole.Width, whole.Height, whole.Format)) {
    int is_made;
    if (shrinker->width && slot != &watch->slots[glitchwatch_ring_oldest(&watch->ring)]) return -1;
    gwi_free_shrinker(shrinker);
    is_made = gwi_make_pipeline12(shrinker, watch->device12, whole.Format) &&
              gwi_make_textures12(shrinker, watch->device12, whole, shrunk);
    gwi_note_shrinker(shrinker, is_made, (UINT)whole.Width, whole.Height, whole.Format);
    if (!is_made) return 0;
  }
  *desc = shrunk;
  return 1;
}

/* `from` is the back buffer. Gives the texture to read in its place. */
static ID3D12Resource *gwi_record_shrinking12(gwi_shrinker *shrinker, gwi_slot *slot,
                                              const D3D12_TEXTURE_COPY_LOCATION *from) {
  const D3D12_VIEWPORT all = {0, 0, (FLOAT)slot->frame.width, (FLOAT)slot->frame.height, 0, 1};
  const D3D12_RECT bounds = {0, 0, (LONG)slot->frame.width, (LONG)slot->frame.height};
  const D3D12_RESOURCE_STATES written = D3D12_RESOURCE_STATE_COPY_DEST,
                              sampled = D3D12_RESOURCE_STATE_PIXEL_SHADER_RESOURCE,
                              drawn = D3D12_RESOURCE_STATE_RENDER_TARGET,
                              copied = D3D12_RESOURCE_STATE_COPY_SOURCE;
  D3D12_TEXTURE_COPY_LOCATION to = *from;
  D3D12_GPU_DESCRIPTOR_HANDLE source;
  D3D12_CPU_DESCRIPTOR_HANDLE target;
  to.pResource = shrinker->whole12;
  GWI_GET(shrinker->source, GetGPUDescriptorHandleForHeapStart, &source);
  GWI_GET(shrinker->target, GetCPUDescriptorHandleForHeapStart, &target);
  GWI_CALL(slot->list, CopyTextureRegion, &to, 0, 0, 0, from, NULL);
  gwi_transition12(slot, shrinker->whole12, written, sampled);
  gwi_transition12(slot, shrinker->shrunk12, copied, drawn);
  GWI_CALL(slot->list, SetDescriptorHeaps, 1, &shrinker->source);
  GWI_CALL(slot->list, SetGraphicsRootSignature, shrinker->signature);
  GWI_CALL(slot->list, SetPipelineState, shrinker->pipeline);
  GWI_CALL(slot->list, SetGraphicsRootDescriptorTable, 0, source);
  GWI_CALL(slot->list, IASetPrimitiveTopology, D3D_PRIMITIVE_TOPOLOGY_TRIANGLELIST);
  GWI_CALL(slot->list, RSSetViewports, 1, &all);
  GWI_CALL(slot->list, RSSetScissorRects, 1, &bounds);
  GWI_CALL(slot->list, OMSetRenderTargets, 1, &target, FALSE, NULL);
  GWI_CALL(slot->list, DrawInstanced, 3, 1, 0, 0);
  gwi_transition12(slot, shrinker->shrunk12, drawn, copied);
  gwi_transition12(slot, shrinker->whole12, sampled, written);
  return shrinker->shrunk12;
}

/* A Direct3D 12 back buffer has one sample, and is in the present state by now. */
static int gwi_record12(glitchwatch_d3d *watch, gwi_slot *slot, ID3D12Resource *back) {
  D3D12_RESOURCE_DESC desc;
  D3D12_TEXTURE_COPY_LOCATION from, to;
  int is_shrunk;
  GWI_GET(back, GetDesc, &desc);
  watch->area = desc.Width * desc.Height;
  if ((is_shrunk = gwi_prepare_shrinker12(watch, slot, &desc)) < 0) return 0;
  if (!gwi_fit_slot(watch, slot, (UINT)desc.Width, desc.Height, desc.Format)) return 0;
  memset(&from, 0, sizeof from);
  memset(&to, 0, sizeof to);
  GWI_CALL(watch->device12, GetCopyableFootprints, &desc, 0, 1, 0, &to.PlacedFootprint, NULL, NULL,
           NULL);
  slot->frame.stride_bytes = to.PlacedFootprint.Footprint.RowPitch;
  if (!slot->buffer &&
      !gwi_make_buffer12(watch, slot, (UINT64)slot->frame.stride_bytes * desc.Height))
    return 0;
  if (!gwi_open_list12(watch, slot)) return 0;
  from.pResource = back, from.Type = D3D12_TEXTURE_COPY_TYPE_SUBRESOURCE_INDEX;
  to.pResource = slot->buffer, to.Type = D3D12_TEXTURE_COPY_TYPE_PLACED_FOOTPRINT;
  gwi_transition12(slot, back, D3D12_RESOURCE_STATE_PRESENT, D3D12_RESOURCE_STATE_COPY_SOURCE);
  if (is_shrunk) from.pResource = gwi_record_shrinking12(&watch->shrinker, slot, &from);
  GWI_CALL(slot->list, CopyTextureRegion, &to, 0, 0, 0, &from, NULL);
  gwi_transition12(slot, back, D3D12_RESOURCE_STATE_COPY_SOURCE, D3D12_RESOURCE_STATE_PRESENT);
  return gwi_worked(watch, GWI_CALL0(slot->list, Close), "Close");
}

static int gwi_start12(glitchwatch_d3d *watch, gwi_slot *slot, IDXGISwapChain *chain) {
  IDXGISwapChain3 *flipping = NULL;
  ID3D12Resource *back = NULL;
  int is_recorded = GWI_TRY(watch, chain, QueryInterface, GWI_OUT(gwi_chain3, flipping)) &&
                    GWI_TRY(watch, chain, GetBuffer, GWI_CALL0(flipping, GetCurrentBackBufferIndex),
                            GWI_OUT(gwi_resource, back)) &&
                    gwi_record12(watch, slot, back);
  if (is_recorded) {
    ID3D12CommandList *list = (ID3D12CommandList *)slot->list;
    slot->fence_value = ++watch->fence_value;
    GWI_CALL(watch->queue, ExecuteCommandLists, 1, &list);
    /* If this fails, the slot is still the GPU's, and a later signal frees it. */
    (void)GWI_TRY(watch, watch->queue, Signal, watch->fence, slot->fence_value);
  } else {
    GWI_RELEASE(slot->list); /* one that failed to close can never be reset */
  }
  GWI_RELEASE(back);
  GWI_RELEASE(flipping);
  return is_recorded;
}

/* 0 while the GPU is still at work on it. */
static int gwi_finish12(glitchwatch_d3d *watch, gwi_slot *slot) {
  D3D12_RANGE all = {0, 0}, none = {0, 0};
  const UINT64 reached = GWI_CALL0(watch->fence, GetCompletedValue);
  void *pixels = NULL;
  HRESULT mapped = DXGI_ERROR_DEVICE_REMOVED;
  if (reached < slot->fence_value) return 0;
  all.End = (SIZE_T)slot->frame.stride_bytes * slot->frame.height;
  /* A removed device's fences pass every value, though nothing was copied. */
  if (reached != UINT64_MAX) mapped = GWI_CALL(slot->buffer, Map, 0, &all, &pixels);
  if (gwi_send_mapped(watch, slot, mapped, pixels)) GWI_CALL(slot->buffer, Unmap, 0, &none);
  return 1;
}

/* ---- Letting go of a device ----------------------------------------------------------------- */

/* Gives whether all the copies have ended. */
static int gwi_collect(glitchwatch_d3d *watch) {
  for (int at; (at = glitchwatch_ring_oldest(&watch->ring)) >= 0;)
    if (!(watch->queue ? gwi_finish12 : gwi_finish11)(watch, &watch->slots[at])) return 0;
  return 1;
}

static int gwi_drain(glitchwatch_d3d *watch) {
  const ULONGLONG deadline_ms = GetTickCount64() + GWI_DRAIN_MS;
  for (; !gwi_collect(watch); gwi_nap())
    if (GetTickCount64() > deadline_ms) return 0;
  return 1;
}

/* On any thread, so it leaves the immediate context alone. */
static void gwi_let_go(glitchwatch_d3d *watch) {
  InterlockedIncrement(&watch->chain_id);
  if (!gwi_is_removed(watch) && watch->fence && !gwi_drain(watch)) {
    /* Direct3D 12 frees at once what the GPU still uses, so leaking is all that is safe. */
    memset(watch->slots, 0, sizeof watch->slots);
    memset(&watch->shrinker, 0, sizeof watch->shrinker);
    watch->fence = NULL;
  }
  while (glitchwatch_ring_oldest(&watch->ring) >= 0) glitchwatch_ring_finish(&watch->ring, NULL);
  gwi_free_slots(watch);
  GWI_RELEASE(watch->context);
  GWI_RELEASE(watch->device11);
  GWI_RELEASE(watch->fence);
  GWI_RELEASE(watch->queue);
  GWI_RELEASE(watch->device12);
  watch->followed = NULL, watch->window = NULL, watch->cannot_map = watch->was_shown = 0;
}

static void gwi_let_go_if_ended(glitchwatch_d3d *watch) {
  if (!watch->followed || watch->ended_id != watch->chain_id) return;
  gwi_let_go(watch);
  if (!watch->has_reported_removal)
    gwi_d3d_set_status(watch, GLITCHWATCH_HIDDEN, "it has closed its swap chain");
}

static void gwi_d3d_unuse(glitchwatch_d3d *watch) {
  if (!InterlockedDecrement(&watch->users)) free(watch);
}

/* A game learns of a removal from Present, releases everything, and makes a new device, with no
 * call to us. Direct3D 12 refuses while the old device has a reference. So the swap chain carries a
 * tag, a COM object in its private data, whose release says that it is time to let go. */
typedef struct gwi_tag {
  const struct gwi_tag_methods *methods;
  volatile LONG references;
  LONG chain_id;
  glitchwatch_d3d *watch;
} gwi_tag;

struct gwi_tag_methods {
  HRESULT(STDMETHODCALLTYPE *query)(gwi_tag *, const GUID *, void **);
  ULONG(STDMETHODCALLTYPE *add)(gwi_tag *);
  ULONG(STDMETHODCALLTYPE *release)(gwi_tag *);
};

static ULONG STDMETHODCALLTYPE gwi_tag_add(gwi_tag *tag) {
  return (ULONG)InterlockedIncrement(&tag->references);
}

static HRESULT STDMETHODCALLTYPE gwi_tag_query(gwi_tag *tag, const GUID *id, void **found) {
  *found = memcmp(id, &gwi_unknown, sizeof *id) ? NULL : tag;
  if (*found) gwi_tag_add(tag);
  return *found ? S_OK : E_NOINTERFACE;
}

static ULONG STDMETHODCALLTYPE gwi_tag_release(gwi_tag *tag) {
  glitchwatch_d3d *watch = tag->watch;
  const ULONGLONG deadline_ms = GetTickCount64() + GWI_LOCK_WAIT_MS;
  const LONG left = InterlockedDecrement(&tag->references);
  if (left) return (ULONG)left;
  /* Direct3D may hold a lock that the holder of ours is waiting for. Then the timer does this. */
  for (; tag->chain_id == watch->chain_id && GetTickCount64() < deadline_ms; gwi_nap()) {
    InterlockedExchange(&watch->ended_id, tag->chain_id);
    if (!TryAcquireSRWLockExclusive(&watch->lock)) continue;
    gwi_let_go_if_ended(watch);
    ReleaseSRWLockExclusive(&watch->lock);
    break;
  }
  free(tag);
  gwi_d3d_unuse(watch);
  return 0;
}

static int gwi_attach_tag(glitchwatch_d3d *watch, IDXGISwapChain *chain) {
  static const struct gwi_tag_methods methods = {gwi_tag_query, gwi_tag_add, gwi_tag_release};
  gwi_tag *tag = (gwi_tag *)calloc(1, sizeof *tag);
  GUID key = gwi_tag_key;
  HMODULE module;
  int is_attached;
  if (!tag) return gwi_complain(watch, "memory ran out");
  /* The swap chain may call the tag after the game has unloaded the DLL that holds this code. */
  GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_PIN | GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS,
                     (LPCWSTR)(const void *)&methods, &module);
  key.Data1 = (unsigned long)(uintptr_t)watch; /* so that another watch's tag stays */
  tag->methods = &methods, tag->watch = watch;
  tag->references = 1;
  InterlockedIncrement(&watch->users);
  is_attached = GWI_TRY(watch, chain, SetPrivateDataInterface, GWI_ID(key), (IUnknown *)tag);
  if (is_attached) tag->chain_id = watch->chain_id;
  gwi_tag_release(tag);
  return is_attached;
}

/* ---- Following a swap chain ----------------------------------------------------------------- */

static int gwi_take_device11(glitchwatch_d3d *watch, IDXGISwapChain *chain) {
  if (FAILED(GWI_CALL(chain, GetDevice, GWI_OUT(gwi_device11, watch->device11))))
    return gwi_complain(watch,
                        "its swap chain is not Direct3D 11's. For Direct3D 12, give "
                        "glitchwatch_d3d_capture the queue that the swap chain was made with");
  watch->is_single_threaded =
      (GWI_CALL0(watch->device11, GetCreationFlags) & D3D11_CREATE_DEVICE_SINGLETHREADED) != 0;
  GWI_CALL(watch->device11, GetImmediateContext, &watch->context);
  return 1;
}

static int gwi_take_device12(glitchwatch_d3d *watch, IDXGISwapChain *chain,
                             ID3D12CommandQueue *queue) {
  D3D12_COMMAND_QUEUE_DESC desc;
  ID3D11Device *device11 = NULL;
  if (SUCCEEDED(GWI_CALL(chain, GetDevice, GWI_OUT(gwi_device11, device11)))) {
    GWI_RELEASE(device11);
    return gwi_complain(watch,
                        "its swap chain is Direct3D 11's. Give glitchwatch_d3d_capture a NULL "
                        "queue");
  }
  GWI_GET(queue, GetDesc, &desc);
  if (desc.Type != D3D12_COMMAND_LIST_TYPE_DIRECT)
    return gwi_complain(watch,
                        "its queue is not a direct one. Give glitchwatch_d3d_capture the queue "
                        "that the swap chain was made with");
  GWI_CALL0(queue, AddRef);
  watch->queue = queue, watch->fence_value = 0, watch->is_single_threaded = 0;
  return GWI_TRY(watch, queue, GetDevice, GWI_OUT(gwi_device12, watch->device12)) &&
         GWI_TRY(watch, watch->device12, CreateFence, 0, D3D12_FENCE_FLAG_NONE,
                 GWI_OUT(gwi_fence, watch->fence));
}

/* An overlay's wrapper may be freed before its tag is, and the next one take its address. */
static int gwi_has_same_device(glitchwatch_d3d *watch, IDXGISwapChain *chain,
                               ID3D12CommandQueue *queue) {
  ID3D11Device *device = NULL;
  int is_same;
  if (queue || watch->queue) return queue == watch->queue;
  GWI_CALL(chain, GetDevice, GWI_OUT(gwi_device11, device));
  is_same = device == watch->device11;
  GWI_RELEASE(device);
  return is_same;
}

/* One swap chain is followed, the largest that draws: two in one stream would look like flicker. */
static int gwi_follow(glitchwatch_d3d *watch, IDXGISwapChain *chain, ID3D12CommandQueue *queue) {
  DXGI_SWAP_CHAIN_DESC desc;
  uint64_t area;
  if (!chain)
    return !watch->followed && gwi_complain(watch, "glitchwatch_d3d_capture has a NULL swap chain");
  if (chain == watch->followed && gwi_has_same_device(watch, chain, queue)) return 1;
  if (!GWI_TRY(watch, chain, GetDesc, &desc)) return 0;
  area = (uint64_t)desc.BufferDesc.Width * desc.BufferDesc.Height;
  if (watch->followed && chain != watch->followed && area <= watch->area &&
      GetTickCount64() - watch->presented_ms < GWI_ABANDONED_MS)
    return 0;
  if (watch->followed) /* a gap in the numbers tells the daemon that the wait was not the game's */
    glitchwatch_send_reserved(watch->client, glitchwatch_reserve(watch->client), NULL);
  gwi_let_go(watch);
  if (!(queue ? gwi_take_device12(watch, chain, queue) : gwi_take_device11(watch, chain)) ||
      gwi_is_removed(watch) || !gwi_attach_tag(watch, chain)) {
    gwi_let_go(watch);
    return 0;
  }
  watch->followed = chain, watch->window = desc.OutputWindow, watch->area = area;
  watch->has_reported_removal = 0;
  return 1;
}

/* A minimised game may draw slowly or not at all, and that is no freeze. */
static int gwi_check_minimised(glitchwatch_d3d *watch) {
  const int is_minimised = watch->window && IsIconic(GetAncestor(watch->window, GA_ROOT));
  if (is_minimised) gwi_d3d_set_status(watch, GLITCHWATCH_HIDDEN, "its window is minimised");
  else if (watch->status == GLITCHWATCH_HIDDEN) gwi_d3d_set_status(watch, GLITCHWATCH_LIVE, NULL);
  return is_minimised;
}

static void gwi_capture(glitchwatch_d3d *watch, IDXGISwapChain *chain) {
  const int is_quiet = gwi_collect(watch), at = glitchwatch_ring_start(&watch->ring);
  if (at < 0) {
    if (is_quiet && watch->has_buffers && !glitchwatch_connected(watch->client))
      gwi_free_slots(watch);
  } else if (gwi_check_minimised(watch) ||
             !(watch->queue ? gwi_start12 : gwi_start11)(watch, &watch->slots[at], chain)) {
    glitchwatch_ring_cancel(&watch->ring);
  } else if (!watch->cannot_map) {
    gwi_d3d_set_status(watch, GLITCHWATCH_LIVE, NULL);
  }
}

/* ---- What happens while the game presents nothing ------------------------------------------- */

static void gwi_look(glitchwatch_d3d *watch) {
  const ULONGLONG now_ms = GetTickCount64();
  watch->has_sought_daemon |= glitchwatch_connected(watch->client);
  if (!watch->has_sought_daemon && now_ms - watch->opened_ms > GWI_NO_DAEMON_MS) {
    watch->has_sought_daemon = 1;
    gwi_log("no daemon has taken it yet. Start `glitchwatch daemon`, or set GLITCHWATCH_ADDRESS "
            "to its address, or to off");
  }
  if (!watch->followed) return;
  if (!watch->is_single_threaded) {
    gwi_let_go_if_ended(watch);
    if (gwi_is_removed(watch)) gwi_let_go(watch);
  }
  if (!watch->followed || now_ms - watch->presented_ms < GWI_IDLE_MS) return;
  if (watch->queue) gwi_collect(watch); /* Direct3D 11's copies need the game's own context */
  /* Games hide their window and then take seconds to quit. One never shown is a test rig's. */
  if (watch->was_shown && !IsWindowVisible(watch->window))
    gwi_d3d_set_status(watch, GLITCHWATCH_HIDDEN, "its window is hidden or closed");
  else gwi_check_minimised(watch);
}

static VOID CALLBACK gwi_on_timer(PTP_CALLBACK_INSTANCE call, PVOID given, PTP_TIMER timer) {
  glitchwatch_d3d *watch = (glitchwatch_d3d *)given;
  (void)call, (void)timer;
  if (!TryAcquireSRWLockExclusive(&watch->lock)) return;
  gwi_look(watch);
  ReleaseSRWLockExclusive(&watch->lock);
}

/* ---- The game's calls ----------------------------------------------------------------------- */

static void gwi_explain_no_client(const glitchwatch_options *options) {
  char variable[128];
  const char *address = options && options->address ? options->address : variable;
  gwi_read_variable("GLITCHWATCH_ADDRESS", variable, sizeof variable);
  if (strcmp(address, "off"))
    gwi_log("it could not open a stream. Its address, or GLITCHWATCH_ADDRESS, must be like "
            "tcp://127.0.0.1:5757");
}

glitchwatch_d3d *glitchwatch_d3d_open(const glitchwatch_options *options) {
  FILETIME at_once = {0, 0};
  glitchwatch_d3d *watch = (glitchwatch_d3d *)calloc(1, sizeof *watch);
  if (!watch) return NULL;
  if ((watch->client = glitchwatch_open(options)) == NULL ||
      (watch->timer = CreateThreadpoolTimer(gwi_on_timer, watch, NULL)) == NULL) {
    gwi_explain_no_client(options);
    glitchwatch_close(watch->client);
    free(watch);
    return NULL;
  }
  InitializeSRWLock(&watch->lock);
  glitchwatch_ring_init(&watch->ring, watch->client);
  watch->users = 1;
  watch->chain_id = 1;
  watch->hdr = -1;
  watch->opened_ms = GetTickCount64();
  SetThreadpoolTimer(watch->timer, &at_once, GWI_WATCH_MS, 0);
  return watch;
}

void glitchwatch_d3d_capture(glitchwatch_d3d *watch, glitchwatch_swap_chain *swap_chain,
                             glitchwatch_queue *queue) {
  if (!watch) return;
  AcquireSRWLockExclusive(&watch->lock);
  gwi_let_go_if_ended(watch);
  if (gwi_is_removed(watch)) gwi_let_go(watch);
  if (gwi_follow(watch, (IDXGISwapChain *)swap_chain, (ID3D12CommandQueue *)queue)) {
    watch->presented_ms = GetTickCount64();
    if (!watch->was_shown) watch->was_shown = IsWindowVisible(watch->window);
    gwi_capture(watch, (IDXGISwapChain *)swap_chain);
  }
  ReleaseSRWLockExclusive(&watch->lock);
}

void glitchwatch_d3d_close(glitchwatch_d3d *watch) {
  if (!watch) return;
  SetThreadpoolTimer(watch->timer, NULL, 0, 0);
  WaitForThreadpoolTimerCallbacks(watch->timer, TRUE);
  CloseThreadpoolTimer(watch->timer);
  AcquireSRWLockExclusive(&watch->lock);
  if (!watch->presented_ms && !*watch->problem)
    gwi_log("it never called glitchwatch_d3d_capture. Call that before each Present");
  if (watch->context && glitchwatch_ring_oldest(&watch->ring) >= 0) {
    GWI_CALL0(watch->context, Flush);
    gwi_drain(watch);
  }
  gwi_let_go(watch);
  ReleaseSRWLockExclusive(&watch->lock);
  glitchwatch_close(watch->client);
  gwi_d3d_unuse(watch);
}

glitchwatch_client *glitchwatch_d3d_client(glitchwatch_d3d *watch) {
  return watch ? watch->client : NULL;
}

void glitchwatch_d3d_set_hdr(glitchwatch_d3d *watch, int is_hdr) {
  if (watch) InterlockedExchange(&watch->hdr, is_hdr != 0);
}

#endif /* GLITCHWATCH_IMPLEMENTATION */
