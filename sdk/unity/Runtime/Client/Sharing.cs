using System;

namespace Glitchwatch
{
    /// <summary>
    /// Asks the daemon for shared memory, and sends each frame through it or else through the socket.
    /// For one connection, on the link's thread.
    /// </summary>
    sealed class Sharing : IDisposable
    {
        const int MinFrameBytes = 256 << 10; // the socket carries a smaller frame as cheaply

        readonly Bytes header = new Bytes(), body = new Bytes();
        readonly Connection connection;
        readonly Outbox outbox;
        readonly byte[] streamId;
        bool isOffered, hasFailed;
        int askedBytes;

        public Sharing(Connection connection, Outbox outbox, byte[] streamId)
        {
            this.connection = connection;
            this.outbox = outbox;
            this.streamId = streamId;
        }

        public bool AwaitsAnswer { get; private set; }

        public void Dispose() => ForgetMemory();

        public void TakeReply(MessageType type, string json)
        {
            if (type == MessageType.Welcome) isOffered = NativeMemory.Feature != null && json.Contains(NativeMemory.Feature);
            if (!AwaitsAnswer || (type != MessageType.MemoryOffer && type != MessageType.MemoryFailure)) return;
            AwaitsAnswer = false;
            if (type == MessageType.MemoryOffer) Open(json);
            hasFailed = outbox.Memory == null;
        }

        public void AskFor(int frameBytes)
        {
            int fitsBytes = outbox.Memory?.SlotBytes ?? MinFrameBytes - 1;
            if (!isOffered || hasFailed || AwaitsAnswer) return;
            if (frameBytes <= fitsBytes || frameBytes > SharedMemory.MaxSlotBytes) return;
            ForgetMemory();
            AwaitsAnswer = true;
            askedBytes = frameBytes;
            Send(MessageType.MemoryRequest, body.Clear().Utf8("{\"frame_bytes\":").Integer(frameBytes).Byte('}'));
        }

        public void SendFrame(Entry frame)
        {
            Pixels pixels = frame.Pixels;
            pixels.IsHandedOver = pixels.Memory != null && pixels.Memory == outbox.Memory;
            MessageType type = pixels.IsHandedOver ? MessageType.SharedFrame : MessageType.Frame;
            header.Header(type, streamId, frame.Sequence, frame.TimeNs).Layout(frame.Layout);
            if (!pixels.IsHandedOver) connection.Send(header, pixels.ForSocket());
            else connection.Send(header, body.Clear().Utf8(pixels.Memory.Name).LittleEndian(pixels.Slot, 4));
            if (pixels.IsHandedOver) pixels.Memory.TouchAhead(pixels.Slot + 1, pixels.Length);
        }

        void Open(string offer)
        {
            try
            {
                var memory = new SharedMemory(offer);
                memory.TouchAhead(0, askedBytes);
                outbox.Memory = memory;
            }
            catch (Exception error) // a runtime may lack the system's library, or refuse to call it
            {
                Send(MessageType.MemoryFailure, body.Clear().Utf8("{\"reason\":").Text(error.Message).Byte('}'));
            }
        }

        void Send(MessageType type, Bytes json) => connection.Send(header.Header(type, streamId, 0, outbox.NowNs), json);

        void ForgetMemory()
        {
            SharedMemory memory = outbox.Memory;
            outbox.Memory = null;
            memory?.Close();
        }
    }
}
