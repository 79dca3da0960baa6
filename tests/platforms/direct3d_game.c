/* A Direct3D game that obeys one order a line, and answers each with a line. C or C++.
 * Usage: direct3d_game 11|12
 *
 * Its picture is red in the top left 8x8 pixels, and elsewhere (1/4, 1/2, frame number % 5 / 4).
 * A back buffer with several samples has no red. It borrows the header's macros for COM calls.
 */
#define GLITCHWATCH_IMPLEMENTATION
#include "glitchwatch_d3d.h"

#include <initguid.h>
DEFINE_GUID(factory_id, 0x50c83a1c, 0xe072, 0x4c48, 0x87, 0xb0, 0x36, 0x30, 0xfa, 0x36, 0xa6, 0xd0);
DEFINE_GUID(queue_id, 0x0ec870a6, 0x5d7e, 0x4c22, 0x8c, 0xfc, 0x5b, 0xaa, 0xe0, 0x76, 0x16, 0xed);

#define MUST(...) must(GWI_CALL(__VA_ARGS__), __LINE__)
#define ZERO(value) memset(&(value), 0, sizeof(value))

static const float red[4] = {1, 0, 0, 1};
static const D3D12_COMMAND_LIST_TYPE direct = D3D12_COMMAND_LIST_TYPE_DIRECT;
static int is_12, number, captures = 1, first_chain;
static double capture_ms, frame_ms; /* sums over the latest order to draw */
static glitchwatch_d3d *watch;
static IDXGIFactory2 *factory;
static IDXGISwapChain3 *chains[2];
static HWND windows[2];
static ID3D11Device *device11;
static ID3D11DeviceContext *context;
static ID3D12Device *device12;
static ID3D12CommandQueue *queue;
static ID3D12CommandAllocator *allocator;
static ID3D12GraphicsCommandList *list;
static ID3D12DescriptorHeap *views;
static ID3D12Fence *fence, *gate;
static UINT64 fence_value;

static void must(HRESULT result, int line) {
  if (SUCCEEDED(result)) return;
  printf("line %d failed with 0x%08lX\n", line, (unsigned long)result);
  exit(1);
}

static double now_ms(void) { return (double)gwi_now_ns() / 1e6; }

static ID3D12CommandQueue *make_queue(D3D12_COMMAND_LIST_TYPE type) {
  ID3D12CommandQueue *made;
  D3D12_COMMAND_QUEUE_DESC desc = {type, 0, D3D12_COMMAND_QUEUE_FLAG_NONE, 0};
  MUST(device12, CreateCommandQueue, &desc, GWI_OUT(queue_id, made));
  return made;
}

static void make_device12(void) {
  D3D12_DESCRIPTOR_HEAP_DESC heap = {D3D12_DESCRIPTOR_HEAP_TYPE_RTV, 1,
                                     D3D12_DESCRIPTOR_HEAP_FLAG_NONE, 0};
  must(D3D12CreateDevice(NULL, D3D_FEATURE_LEVEL_11_0, GWI_OUT(gwi_device12, device12)), __LINE__);
  queue = make_queue(direct);
  MUST(device12, CreateCommandAllocator, direct, GWI_OUT(gwi_allocator, allocator));
  MUST(device12, CreateCommandList, 0, direct, allocator, NULL, GWI_OUT(gwi_list, list));
  GWI_CALL0(list, Close);
  MUST(device12, CreateDescriptorHeap, &heap, GWI_OUT(gwi_heap, views));
  MUST(device12, CreateFence, 0, D3D12_FENCE_FLAG_NONE, GWI_OUT(gwi_fence, fence));
}

static void make_chain(int which, UINT width, UINT height, DXGI_FORMAT format, UINT samples) {
  DXGI_SWAP_CHAIN_DESC1 desc;
  IDXGISwapChain1 *made;
  if (is_12 && !device12) make_device12();
  if (!is_12 && !device11)
    must(D3D11CreateDevice(NULL, D3D_DRIVER_TYPE_HARDWARE, NULL, 0, NULL, 0, D3D11_SDK_VERSION,
                           &device11, NULL, &context),
         __LINE__);
  windows[which] = CreateWindowA("static", "Quest", WS_POPUP | WS_VISIBLE, 0, 0, 160, 90, NULL,
                                 NULL, NULL, NULL);
  ZERO(desc);
  desc.Width = width, desc.Height = height, desc.Format = format, desc.SampleDesc.Count = samples;
  desc.BufferUsage = DXGI_USAGE_RENDER_TARGET_OUTPUT, desc.BufferCount = is_12 ? 3 : 1;
  desc.SwapEffect = is_12 ? DXGI_SWAP_EFFECT_FLIP_DISCARD : DXGI_SWAP_EFFECT_DISCARD;
  MUST(factory, CreateSwapChainForHwnd, is_12 ? (IUnknown *)queue : (IUnknown *)device11,
       windows[which], &desc, NULL, NULL, &made);
  chains[which] = (IDXGISwapChain3 *)made; /* Direct3D 11 uses none of the later methods */
}

static void wait_for_gpu(void) {
  if (!is_12) return;
  MUST(queue, Signal, fence, ++fence_value);
  while (GWI_CALL0(fence, GetCompletedValue) < fence_value) Sleep(1);
}

/* Gives how many references to the device are left. */
static ULONG destroy(void) {
  ULONG left;
  for (int which = 0; which < 2; which++) {
    GWI_RELEASE(chains[which]);
    if (windows[which]) DestroyWindow(windows[which]), windows[which] = NULL;
  }
  GWI_RELEASE(context);
  GWI_RELEASE(list);
  GWI_RELEASE(allocator);
  GWI_RELEASE(views);
  GWI_RELEASE(fence);
  GWI_RELEASE(queue);
  left = is_12 ? GWI_CALL0(device12, Release) : GWI_CALL0(device11, Release);
  device11 = NULL, device12 = NULL;
  return left;
}

static void clear11(ID3D11Texture2D *texture, const float *colour) {
  ID3D11RenderTargetView *view;
  MUST(device11, CreateRenderTargetView, (ID3D11Resource *)texture, NULL, &view);
  GWI_CALL(context, ClearRenderTargetView, view, colour);
  GWI_RELEASE(view);
}

static void draw11(IDXGISwapChain3 *chain, const float *colour) {
  ID3D11Texture2D *back, *corner;
  D3D11_TEXTURE2D_DESC desc;
  MUST(chain, GetBuffer, 0, GWI_OUT(gwi_texture, back));
  clear11(back, colour);
  GWI_CALL(back, GetDesc, &desc);
  if (desc.SampleDesc.Count == 1) {
    desc.Width = desc.Height = 8, desc.MiscFlags = 0;
    MUST(device11, CreateTexture2D, &desc, NULL, &corner);
    clear11(corner, red);
    GWI_CALL(context, CopySubresourceRegion, (ID3D11Resource *)back, 0, 0, 0, 0,
             (ID3D11Resource *)corner, 0, NULL);
    GWI_RELEASE(corner);
  }
  GWI_RELEASE(back);
}

/* With state that would spoil a drawing, and must be there afterwards. */
static void capture11(IDXGISwapChain3 *chain) {
  D3D11_VIEWPORT viewport = {1, 2, 3, 4, 0, 1};
  D3D11_PRIMITIVE_TOPOLOGY topology = D3D11_PRIMITIVE_TOPOLOGY_POINTLIST;
  ID3D11PixelShader *shader = NULL;
  UINT count = 1;
  GWI_CALL(context, RSSetViewports, 1, &viewport);
  GWI_CALL(context, IASetPrimitiveTopology, topology);
  glitchwatch_d3d_capture(watch, chain, NULL);
  GWI_CALL(context, RSGetViewports, &count, &viewport);
  GWI_CALL(context, IAGetPrimitiveTopology, &topology);
  GWI_CALL(context, PSGetShader, &shader, NULL, NULL);
  if (viewport.Width != 3 || topology != D3D11_PRIMITIVE_TOPOLOGY_POINTLIST || shader)
    must(E_FAIL, __LINE__);
}

static void execute(void) {
  ID3D12CommandList *plain = (ID3D12CommandList *)list;
  GWI_CALL(queue, ExecuteCommandLists, 1, &plain);
}

static void draw12(IDXGISwapChain3 *chain, const float *colour) {
  const D3D12_RECT corner = {0, 0, 8, 8};
  D3D12_CPU_DESCRIPTOR_HANDLE view;
  ID3D12Resource *back;
  gwi_slot recording;
  wait_for_gpu();
  GWI_CALL0(allocator, Reset);
  MUST(list, Reset, allocator, NULL);
  MUST(chain, GetBuffer, GWI_CALL0(chain, GetCurrentBackBufferIndex), GWI_OUT(gwi_resource, back));
  GWI_CALL(views, GetCPUDescriptorHandleForHeapStart, &view);
  GWI_CALL(device12, CreateRenderTargetView, back, NULL, view);
  recording.list = list;
  gwi_transition12(&recording, back, D3D12_RESOURCE_STATE_PRESENT,
                   D3D12_RESOURCE_STATE_RENDER_TARGET);
  GWI_CALL(list, ClearRenderTargetView, view, colour, 0, NULL);
  GWI_CALL(list, ClearRenderTargetView, view, red, 1, &corner);
  gwi_transition12(&recording, back, D3D12_RESOURCE_STATE_RENDER_TARGET,
                   D3D12_RESOURCE_STATE_PRESENT);
  must(GWI_CALL0(list, Close), __LINE__);
  execute();
  GWI_RELEASE(back);
}

static void draw(int pause_ms) {
  const float colour[4] = {0.25f, 0.5f, (float)(++number % 5) / 4, 1};
  const double began_ms = now_ms();
  MSG message;
  glitchwatch_set_number(glitchwatch_d3d_client(watch), "number", number);
  for (int which = first_chain; which < 2; which++) {
    double start_ms;
    if (!chains[which]) continue;
    (is_12 ? draw12 : draw11)(chains[which], colour);
    start_ms = now_ms();
    if (captures && is_12) glitchwatch_d3d_capture(watch, chains[which], queue);
    else if (captures) capture11(chains[which]);
    capture_ms += now_ms() - start_ms;
    MUST(chains[which], Present, 0, 0);
  }
  while (PeekMessageA(&message, NULL, 0, 0, PM_REMOVE)) DispatchMessageA(&message);
  frame_ms += now_ms() - began_ms;
  if (pause_ms) Sleep((DWORD)pause_ms);
}

/* ---- Faults. Wine's Direct3D 11 never has them, so one method is replaced in one real object. */

static void **own_methods;
static void *faulty_methods[256], *faulty_object;

static void replace(void *object, size_t index, void (*method)(void)) {
  own_methods = *(void ***)object, faulty_object = object;
  memcpy(faulty_methods, own_methods, sizeof faulty_methods);
  memcpy(&faulty_methods[index], &method, sizeof method);
  *(void ***)object = faulty_methods;
}

static HRESULT STDMETHODCALLTYPE say_hung(void) { return DXGI_ERROR_DEVICE_HUNG; }
static HRESULT STDMETHODCALLTYPE say_no_memory(void) { return E_OUTOFMEMORY; }

static HRESULT STDMETHODCALLTYPE say_still_drawing(void *self, void *resource, UINT part, UINT type,
                                                   UINT flags) {
  (void)self, (void)resource, (void)part, (void)type;
  must(flags & D3D11_MAP_FLAG_DO_NOT_WAIT ? S_OK : E_FAIL, __LINE__);
  return DXGI_ERROR_WAS_STILL_DRAWING;
}

enum { CONTEXT_MAP = 14, DEVICE_REMOVED_REASON = 39 }; /* places among the methods */

static void remove_device(void) {
  if (is_12) { /* executing a list that is still open really does */
    wait_for_gpu();
    MUST(list, Reset, allocator, NULL);
    execute();
  } else {
    replace(device11, DEVICE_REMOVED_REASON, (void (*)(void))say_hung);
  }
}

static void block_gpu(void) {
  if (is_12) {
    MUST(device12, CreateFence, 0, D3D12_FENCE_FLAG_NONE, GWI_OUT(gwi_fence, gate));
    MUST(queue, Wait, gate, 1);
  } else {
    replace(context, CONTEXT_MAP, (void (*)(void))say_still_drawing);
  }
}

static void mend(void) {
  if (gate) MUST(gate, Signal, 1);
  else *(void ***)faulty_object = own_methods;
  wait_for_gpu();
  GWI_RELEASE(gate);
}

static double obey(const char *order, const int *with) {
#define IS(name) !strcmp(order, name)
  if (IS("chain") || IS("second")) {
    make_chain(IS("second"), (UINT)with[0], (UINT)with[1], (DXGI_FORMAT)with[2], (UINT)with[3]);
  } else if (IS("resize")) {
    wait_for_gpu();
    MUST(chains[0], ResizeBuffers, 0, (UINT)with[0], (UINT)with[1], (DXGI_FORMAT)with[2], 0);
  } else if (IS("draw")) {
    capture_ms = frame_ms = 0;
    for (int count = 0; count < with[0]; count++) draw(with[1]);
  } else if (IS("capture")) { /* with no drawing, which would wait for the GPU */
    for (int count = 0; count < with[0]; count++) glitchwatch_d3d_capture(watch, chains[0], queue);
  } else if (IS("misuse")) {
    ID3D12CommandQueue *wrong = with[0] == 2 ? make_queue(D3D12_COMMAND_LIST_TYPE_COPY) : NULL;
    glitchwatch_d3d_capture(watch, with[0] ? chains[0] : NULL, wrong);
    GWI_RELEASE(wrong);
  } else if (IS("destroy")) {
    if (with[0]) remove_device(); /* as when Present fails: no capture comes in between */
    else wait_for_gpu();
    return destroy();
  } else if (IS("references")) {
    IUnknown *device = is_12 ? (IUnknown *)device12 : (IUnknown *)device11;
    GWI_CALL0(device, AddRef);
    return GWI_CALL0(device, Release);
  } else if (IS("connected")) return glitchwatch_connected(glitchwatch_d3d_client(watch));
  else if (IS("dropped")) return (double)glitchwatch_dropped(glitchwatch_d3d_client(watch));
  else if (IS("capture_ms")) return capture_ms;
  else if (IS("frame_ms")) return frame_ms;
  else if (IS("number")) return number;
  else if (IS("captures")) captures = with[0];
  else if (IS("hdr")) glitchwatch_d3d_set_hdr(watch, with[0]);
  else if (IS("minimise")) ShowWindow(windows[0], with[0] ? SW_MINIMIZE : SW_RESTORE);
  else if (IS("hide")) ShowWindow(windows[0], with[0] ? SW_HIDE : SW_SHOW);
  else if (IS("abandon")) first_chain = 1;
  else if (IS("remove")) remove_device();
  else if (IS("block")) block_gpu();
  else if (IS("starve")) replace(context, CONTEXT_MAP, (void (*)(void))say_no_memory);
  else if (IS("mend")) mend();
  else if (IS("close")) glitchwatch_d3d_close(watch), watch = NULL;
  else must(E_INVALIDARG, __LINE__);
  return 0;
}

int main(int argc, char **argv) {
  char line[200], order[20];
  int with[4] = {0, 0, 0, 0};
  is_12 = argc > 1 && !strcmp(argv[1], "12");
  setvbuf(stderr, NULL, _IONBF, 0);
  watch = glitchwatch_d3d_open(NULL);
  must(CreateDXGIFactory1(GWI_OUT(factory_id, factory)), __LINE__);
  while (fgets(line, sizeof line, stdin)) {
    ZERO(with);
    sscanf(line, "%19s %d %d %d %d", order, &with[0], &with[1], &with[2], &with[3]);
    printf("%f\n", obey(order, with));
    fflush(stdout);
  }
  glitchwatch_d3d_close(watch);
  /* Wine may crash if a program exits while it is still drawing. */
  if (device12 && SUCCEEDED(GWI_CALL0(device12, GetDeviceRemovedReason))) wait_for_gpu();
  if (device11 || device12) destroy();
  return 0;
}
