using System;
using System.Runtime.InteropServices;

namespace Glitchwatch
{
    /// <summary>The one copy of a frame: in a slot of shared memory, or else in a reused buffer.</summary>
    sealed class Pixels
    {
        Bytes buffer;

        public SharedMemory Memory; // null unless they are in a slot
        public int Slot, Length;
        public bool IsHandedOver;

        public Pixels Fill(IntPtr source, FrameLayout layout, SharedMemory memory)
        {
            Length = layout.SizeBytes;
            if (memory != null && memory.TryClaim(layout.PaddedBytes, out Slot))
            {
                Memory = memory;
                buffer = null;
                NativeMemory.Copy(memory.AddressOf(Slot), source, Length);
            }
            else
            {
                CopyToBuffer(source);
            }
            return this;
        }

        public Bytes ForSocket()
        {
            if (Memory != null) CopyToBuffer(Memory.AddressOf(Slot));
            return buffer;
        }

        public Pixels Clear()
        {
            Memory?.Leave(Slot, IsHandedOver);
            Memory = null;
            IsHandedOver = false;
            return this;
        }

        void CopyToBuffer(IntPtr source)
        {
            buffer = (buffer ?? new Bytes()).Clear().Reserve(Length);
            Marshal.Copy(source, buffer.Data, 0, buffer.Length = Length);
        }
    }
}
