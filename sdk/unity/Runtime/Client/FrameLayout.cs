using System;

namespace Glitchwatch
{
    /// <summary>Channels in memory order. The ten-bit formats start from the low bits.</summary>
    public enum PixelFormat : byte { Rgb = 1, Bgr, Rgba, Bgra, Rgb10A2, Bgr10A2, Rgba16F }

    /// <summary>How a frame's pixels lie in memory.</summary>
    public struct FrameLayout
    {
        const int MaxSide = 16384;
        const long MaxBytes = 256 << 20;

        internal readonly int Width, Height, StrideBytes, SizeBytes;
        internal readonly PixelFormat Format;
        internal readonly bool BottomUp;

        internal int PaddedBytes => StrideBytes * Height;

        /// <param name="strideBytes">From one row to the next; 0 if rows have no padding.</param>
        public FrameLayout(
            int width, int height, PixelFormat format, bool bottomUp = false, int strideBytes = 0)
        {
            if (width < 1 || height < 1 || width > MaxSide || height > MaxSide)
                throw new ArgumentException($"{width}x{height} is not within 1 to {MaxSide} a side");
            if (format < PixelFormat.Rgb || format > PixelFormat.Rgba16F)
                throw new ArgumentException($"{format} is not a PixelFormat");
            int pixelBytes = format <= PixelFormat.Bgr ? 3 : format == PixelFormat.Rgba16F ? 8 : 4;
            int rowBytes = width * pixelBytes;
            StrideBytes = strideBytes == 0 ? rowBytes : strideBytes;
            if (StrideBytes < rowBytes)
                throw new ArgumentException($"a stride of {strideBytes} is under a row's {rowBytes} bytes");
            if ((long)StrideBytes * height > MaxBytes)
                throw new ArgumentException("the frame is over 256 MiB; send a smaller one");
            Width = width;
            Height = height;
            Format = format;
            BottomUp = bottomUp;
            SizeBytes = StrideBytes * (height - 1) + rowBytes; // the last padding may not be mapped
        }
    }
}
