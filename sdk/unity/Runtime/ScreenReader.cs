using System;
using System.Collections.Generic;
using Unity.Collections;
using Unity.Collections.LowLevel.Unsafe;
using UnityEngine;
using UnityEngine.Rendering;

namespace Glitchwatch
{
    /// <summary>Reads the screen back from the GPU without waiting for it.</summary>
    sealed class ScreenReader : IDisposable
    {
        readonly Client client;
        readonly Stack<Request> spare = new Stack<Request>();
        int inFlight;

        public ScreenReader(Client client) => this.client = client;

        /// <summary>Call it at the end of a frame.</summary>
        public void Read(long ticket)
        {
            Request request = spare.Count > 0 ? spare.Pop() : new Request(this);
            RenderTexture picture = request.Picture = Capture();
            // Direct3D, Metal and Vulkan give the top row first, and OpenGL the bottom one.
            bool bottomUp = SystemInfo.graphicsUVStartsAtTop == Hook.FlipRows;
            request.Layout = new FrameLayout(picture.width, picture.height, PixelFormat.Rgba, bottomUp);
            request.Ticket = ticket;
            inFlight++;
            AsyncGPUReadback.Request(picture, 0, TextureFormat.RGBA32, request.Callback);
        }

        /// <summary>No callback may outlive the code that a domain reload is about to unload.</summary>
        public void Dispose()
        {
            if (inFlight > 0) AsyncGPUReadback.WaitAllRequests();
        }

        // Unity pools temporary textures, and frees those of a size that is no longer asked for.
        static RenderTexture Capture()
        {
            RenderTexture active = RenderTexture.active;
            var picture = RenderTexture.GetTemporary(Screen.width, Screen.height, 0, RenderTextureFormat.ARGB32);
            ScreenCapture.CaptureScreenshotIntoRenderTexture(picture);
            if (Hook.MaxHeight > 0 && picture.height > Hook.MaxHeight)
            {
                int width = Math.Max(1, picture.width * Hook.MaxHeight / picture.height);
                var smaller = RenderTexture.GetTemporary(width, Hook.MaxHeight, 0, RenderTextureFormat.ARGB32);
                Graphics.Blit(picture, smaller);
                RenderTexture.ReleaseTemporary(picture);
                picture = smaller;
            }
            RenderTexture.active = active;
            return picture;
        }

        unsafe void Finish(Request request, AsyncGPUReadbackRequest result)
        {
            inFlight--;
            RenderTexture.ReleaseTemporary(request.Picture);
            spare.Push(request);
            if (result.hasError)
            {
                client.DropFrame(request.Ticket);
                return;
            }
            NativeArray<byte> pixels = result.GetData<byte>(); // Unity's own, and gone next frame
            client.FinishFrame(request.Ticket, (IntPtr)pixels.GetUnsafeReadOnlyPtr(), pixels.Length, request.Layout);
        }

        /// <summary>Reused with its callback, since a closure for each frame would be garbage.</summary>
        sealed class Request
        {
            public readonly Action<AsyncGPUReadbackRequest> Callback;
            public RenderTexture Picture;
            public FrameLayout Layout;
            public long Ticket;

            public Request(ScreenReader reader) => Callback = result => reader.Finish(this, result);
        }
    }
}
