using System;
using System.Text;

namespace Glitchwatch
{
    /// <summary>A growing buffer that is reused, so that steady play makes no garbage.</summary>
    sealed class Bytes
    {
        public byte[] Data = new byte[128];
        public int Length;

        public Bytes Clear()
        {
            Length = 0;
            return this;
        }

        public Bytes Reserve(int count)
        {
            if (Length + count > Data.Length)
                Array.Resize(ref Data, Math.Max(Length + count, Data.Length * 2));
            return this;
        }

        public Bytes Byte(int value)
        {
            Reserve(1).Data[Length++] = (byte)value;
            return this;
        }

        public Bytes LittleEndian(long value, int count)
        {
            for (int index = 0; index < count; index++) Byte((int)(value >> 8 * index));
            return this;
        }

        public Bytes BigEndian(long value, int count)
        {
            for (int index = count - 1; index >= 0; index--) Byte((int)(value >> 8 * index));
            return this;
        }

        public Bytes Append(byte[] data, int count)
        {
            Buffer.BlockCopy(data, 0, Reserve(count).Data, Length, count);
            Length += count;
            return this;
        }

        public Bytes Append(Bytes other) => Append(other.Data, other.Length);

        public Bytes Utf8(string text) => Utf8(text, 0, text.Length);

        public Bytes Utf8(string text, int start, int count)
        {
            Reserve(count * 3);
            Length += Encoding.UTF8.GetBytes(text, start, count, Data, Length);
            return this;
        }

        public bool Matches(Bytes other)
        {
            if (Length != other.Length) return false;
            for (int index = 0; index < Length; index++)
                if (Data[index] != other.Data[index]) return false;
            return true;
        }
    }
}
