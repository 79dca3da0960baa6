using System;
using System.IO;
using System.Runtime.InteropServices;
using System.Text.RegularExpressions;
using System.Threading;

namespace Glitchwatch
{
    /// <summary>
    /// The daemon's shared memory, for any thread. It starts with a byte for each slot, which is 0
    /// while that is free. It stays mapped until it is closed and every claimed slot has been left.
    /// </summary>
    sealed class SharedMemory
    {
        public const int MaxSlotBytes = 64 << 20;
        const int MaxSlots = 32, FirstSlotAt = 4096, PageBytes = 4096, SlotsAhead = 2;

        public readonly string Name;
        public readonly int SlotBytes;
        readonly object gate = new object();
        readonly IntPtr start;
        readonly int slots;
        int claims, touchedSlots;
        int touched; // kept, or a compiler could leave the reading out
        bool isClosed;

        /// <exception cref="IOException">It is out of reach, or is not what was offered.</exception>
        public SharedMemory(string offer)
        {
            Name = Json.ReadText(offer, "name") ?? "";
            slots = Count(offer, "slots");
            SlotBytes = Count(offer, "slot_bytes");
            bool isSound = slots > 0 && slots <= MaxSlots && SlotBytes > 0 && SlotBytes <= MaxSlotBytes;
            if (!isSound || !Regex.IsMatch(Name, @"\A[0-9a-f]{32}\z")) throw new IOException("the offer is malformed");
            start = NativeMemory.Map(Name, Count(offer, "process"), Count(offer, "file"), OffsetOf(slots));
        }

        /// <summary>Closed memory holds no frame up.</summary>
        public bool HasFreeSlots(int count)
        {
            lock (gate)
            {
                if (isClosed) return true;
                for (int slot = 0; slot < slots; slot++)
                    if (Marshal.ReadByte(start, slot) == 0) count--;
                return count <= 0;
            }
        }

        /// <summary>
        /// Takes the page faults of the next slots, which cost the game ten copies for each. It only
        /// reads, since the game may have come to a slot meanwhile. For the thread that closes it.
        /// </summary>
        public void TouchAhead(int slotsInUse, int frameBytes)
        {
            for (; touchedSlots < Math.Min(slotsInUse + SlotsAhead, slots); touchedSlots++)
                for (int at = 0; at < Math.Min(frameBytes, SlotBytes); at += PageBytes)
                    touched |= Marshal.ReadByte(AddressOf(touchedSlots), at);
        }

        public IntPtr AddressOf(int slot) => new IntPtr(start.ToInt64() + OffsetOf(slot));

        public bool TryClaim(int sizeBytes, out int slot)
        {
            lock (gate)
            {
                slot = isClosed || sizeBytes > SlotBytes ? slots : FreeSlot();
                if (slot == slots) return false;
                Marshal.WriteByte(start, slot, 1);
                Thread.MemoryBarrier(); // the daemon's reading comes before any writing here
                claims++;
                return true;
            }
        }

        /// <summary>The daemon frees a slot that was handed over.</summary>
        public void Leave(int slot, bool wasHandedOver)
        {
            lock (gate)
            {
                if (!wasHandedOver) Marshal.WriteByte(start, slot, 0);
                if (--claims == 0 && isClosed) NativeMemory.Unmap(start, OffsetOf(slots));
            }
        }

        public void Close()
        {
            bool isUnused;
            lock (gate)
            {
                isClosed = true;
                isUnused = claims == 0;
            }
            if (isUnused) NativeMemory.Unmap(start, OffsetOf(slots));
        }

        static int Count(string json, string key) =>
            int.TryParse(Regex.Match(json, $@"""{key}""\s*:\s*([0-9]+)").Groups[1].Value, out int count) ? count : 0;

        long OffsetOf(int slot) => FirstSlotAt + (long)slot * SlotBytes;

        // The lowest, since a slot that has never been written takes no memory.
        int FreeSlot()
        {
            int slot = 0;
            while (slot < slots && Marshal.ReadByte(start, slot) != 0) slot++;
            return slot;
        }
    }
}
