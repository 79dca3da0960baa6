using System;
using System.IO;
using System.Net;
using System.Net.Sockets;

namespace Glitchwatch
{
    /// <summary>
    /// One TCP connection to the daemon, speaking ZMTP 3.0. It waits only in short polls, since a
    /// thread that is blocked in the system would hang Unity's domain reload. When the connection
    /// is lost, its methods throw IOException or SocketException.
    /// </summary>
    sealed class Connection : IDisposable
    {
        const int More = 1, Long = 2, Command = 4;
        const int GreetingBytes = 64, MaxReplyBytes = 1 << 20, PollUs = 20000;
        const string Stranger = "what answers at this address is not a glitchwatch daemon";

        readonly Socket socket;
        readonly Func<bool> givesUp;
        readonly Bytes leadIn = new Bytes();

        public Connection(AddressFamily family, Func<bool> givesUp)
        {
            socket = new Socket(family, SocketType.Stream, ProtocolType.Tcp) { Blocking = false, NoDelay = true };
            this.givesUp = givesUp;
        }

        /// <summary>Also true when the other end has closed, which Receive then reports.</summary>
        public bool HasReply => socket.Poll(0, SelectMode.SelectRead);

        public void Dispose() => socket.Close();

        /// <exception cref="InvalidDataException">The other end is of no use.</exception>
        public void Open(IPEndPoint daemon)
        {
            try
            {
                socket.Connect(daemon);
            }
            catch (SocketException error) when (
                error.SocketErrorCode == SocketError.WouldBlock || error.SocketErrorCode == SocketError.InProgress)
            {
                Await(SelectMode.SelectWrite);
            }
            leadIn.Clear().Byte(0xFF).BigEndian(0, 8).Byte(0x7F).Byte(3).Byte(0).Utf8("NULL");
            Write(leadIn.Append(new byte[48], 48));
            if (Read(1)[0] != 0xFF) throw new InvalidDataException(Stranger);
            if (Read(GreetingBytes - 1)[11] != 'N')
                throw new InvalidDataException("the daemon wants a key; send through `glitchwatch capture --relay`");
            leadIn.Clear().Byte(Command).Byte(28).Byte(5).Utf8("READY");
            Write(leadIn.Byte(11).Utf8("Socket-Type").BigEndian(6, 4).Utf8("DEALER"));
            ReadPart(out int _); // the daemon's READY
        }

        public void Send(Bytes header, Bytes body)
        {
            leadIn.Clear().Byte(More | Long).BigEndian(header.Length, 8).Append(header);
            Write(leadIn.Byte(Long).BigEndian(body.Length, 8));
            Write(body);
        }

        /// <summary>The type is None for a command, or for a message of another protocol.</summary>
        public MessageType Receive(out byte[] body)
        {
            byte[] header = ReadPart(out int flags);
            body = (flags & More) != 0 ? ReadPart(out flags) : new byte[0];
            while ((flags & More) != 0) ReadPart(out flags);
            return Wire.TypeOf(header);
        }

        byte[] ReadPart(out int flags)
        {
            flags = Read(1)[0];
            int sizeBytes = 0;
            foreach (byte digit in Read((flags & Long) != 0 ? 8 : 1))
                if ((sizeBytes = sizeBytes << 8 | digit) > MaxReplyBytes) throw new InvalidDataException(Stranger);
            return Read(sizeBytes);
        }

        byte[] Read(int count)
        {
            var bytes = new byte[count];
            for (int done = 0; done < count;)
                done += Moved(
                    socket.Receive(bytes, done, count - done, SocketFlags.None, out SocketError error),
                    error, SelectMode.SelectRead);
            return bytes;
        }

        void Write(Bytes bytes)
        {
            const int chunkBytes = 256 << 10; // Windows would take a whole frame into its own buffers
            for (int done = 0; done < bytes.Length;)
                done += Moved(
                    socket.Send(
                        bytes.Data, done, Math.Min(bytes.Length - done, chunkBytes), SocketFlags.None,
                        out SocketError error),
                    error, SelectMode.SelectWrite);
        }

        int Moved(int count, SocketError error, SelectMode mode)
        {
            if (count > 0) return count;
            if (error != SocketError.WouldBlock) throw new IOException("the daemon has gone");
            Await(mode);
            return 0;
        }

        void Await(SelectMode mode)
        {
            // Windows reports a refused connection as an error alone.
            while (!socket.Poll(PollUs, mode))
                if (givesUp() || socket.Poll(0, SelectMode.SelectError)) throw new IOException("no answer");
        }
    }
}
