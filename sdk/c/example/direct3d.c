/* Four seconds of a Direct3D 11 "game" in which a crate loses its texture. */
#define GLITCHWATCH_IMPLEMENTATION
#include "glitchwatch_d3d.h"

#include <d3d11.h>

#include "scene.h"

int main(void) {
  HWND window = CreateWindowA("static", "Direct3D example", WS_POPUP | WS_VISIBLE, 0, 0, WIDTH,
                              HEIGHT, NULL, NULL, NULL, NULL);
  DXGI_SWAP_CHAIN_DESC desc = {
      .BufferDesc = {.Width = WIDTH, .Height = HEIGHT, .Format = DXGI_FORMAT_R8G8B8A8_UNORM},
      .SampleDesc = {.Count = 1},
      .BufferUsage = DXGI_USAGE_RENDER_TARGET_OUTPUT,
      .BufferCount = 1,
      .OutputWindow = window,
      .Windowed = TRUE};
  IDXGISwapChain *swap_chain;
  ID3D11DeviceContext *context;
  ID3D11Device *device;
  ID3D11Resource *back;
  glitchwatch_d3d *watch;
  if (FAILED(D3D11CreateDeviceAndSwapChain(NULL, D3D_DRIVER_TYPE_HARDWARE, NULL, 0, NULL, 0,
                                           D3D11_SDK_VERSION, &desc, &swap_chain, &device, NULL,
                                           &context)) ||
      FAILED(swap_chain->lpVtbl->GetBuffer(swap_chain, 0, &IID_ID3D11Texture2D, (void **)&back))) {
    fprintf(stderr, "This machine has no Direct3D 11 device.\n");
    return 1;
  }

  watch = glitchwatch_d3d_open(&(glitchwatch_options){.game = "Direct3D example"}); /* 1 */
  for (int number = 0; number < 4 * FPS; number++) {
    MSG message;
    while (PeekMessageA(&message, NULL, 0, 0, PM_REMOVE)) DispatchMessageA(&message);
    draw(30 + number * 3, number / FPS != 2);
    context->lpVtbl->UpdateSubresource(context, back, 0, NULL, pixels, sizeof pixels[0], 0);
    glitchwatch_d3d_capture(watch, swap_chain, NULL); /* 2 */
    swap_chain->lpVtbl->Present(swap_chain, 0, 0);
    Sleep(1000 / FPS);
  }
  glitchwatch_d3d_close(watch); /* 3 */

  back->lpVtbl->Release(back);
  swap_chain->lpVtbl->Release(swap_chain);
  context->lpVtbl->Release(context);
  device->lpVtbl->Release(device);
  return 0;
}
