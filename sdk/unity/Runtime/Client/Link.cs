using System;
using System.IO;
using System.Net;
using System.Net.Sockets;
using System.Text;
using System.Threading;

namespace Glitchwatch
{
    /// <summary>The thread that carries an outbox to the daemon, whenever there is one.</summary>
    sealed class Link
    {
        const long HeartbeatNs = 250000000, GreetAgainNs = 1000000000, FlushNs = 350000000;
        const int RestMs = 20, ReconnectMs = 1000, CloseMs = 450;

        readonly byte[] streamId = Guid.NewGuid().ToByteArray();
        readonly Bytes header = new Bytes(), sentContext = new Bytes();
        readonly ManualResetEventSlim closing = new ManualResetEventSlim();
        readonly IPEndPoint daemon;
        readonly Bytes hello;
        readonly Outbox outbox;
        readonly Thread thread;
        Connection connection;
        Sharing sharing;
        long greetAtNs, beatAtNs, giveUpAtNs;

        public volatile bool IsWelcomed;
        public volatile string Problem;

        public Link(IPEndPoint daemon, Bytes hello, Outbox outbox)
        {
            this.daemon = daemon;
            this.hello = hello;
            this.outbox = outbox;
            if (daemon == null) return; // switched off
            thread = new Thread(Run) { Name = "glitchwatch", IsBackground = true };
            thread.Start();
        }

        public void Close()
        {
            closing.Set();
            thread?.Join(CloseMs);
        }

        void Run()
        {
            NativeMemory.YieldToTheGame();
            do
            {
                try
                {
                    using (connection = new Connection(daemon.AddressFamily, GivesUp))
                    using (sharing = new Sharing(connection, outbox, streamId)) Converse();
                }
                catch (Exception error) // the thread's boundary: what escapes would end the game
                {
                    if (!(error is IOException || error is SocketException)) Problem = error.Message;
                }
                SetWelcomed(false);
            }
            while (!closing.Wait(ReconnectMs));
        }

        bool GivesUp()
        {
            if (!closing.IsSet) return false;
            if (giveUpAtNs == 0) giveUpAtNs = outbox.NowNs + FlushNs;
            return !(IsWelcomed || outbox.HasReports) || outbox.NowNs > giveUpAtNs;
        }

        void Converse()
        {
            connection.Open(daemon);
            greetAtNs = 0;
            while (!closing.IsSet || !(IsWelcomed || GivesUp())) // a report is worth waiting for the welcome
            {
                ReadReplies();
                if (IsWelcomed) SendNext();
                else Greet();
            }
            if (!IsWelcomed) return;
            while (outbox.Take(true, 0) is Entry entry) Send(entry);
            Send(outbox.Goodbye());
            ReadReplies(); // closing with one unread would discard what is in flight
            for (; sharing.AwaitsAnswer && !GivesUp(); ReadReplies()) Thread.Sleep(1);
        }

        void Greet()
        {
            if (outbox.NowNs >= greetAtNs)
            {
                greetAtNs = outbox.NowNs + GreetAgainNs;
                connection.Send(header.Header(MessageType.Hello, streamId, 0, outbox.NowNs), hello);
            }
            if (closing.Wait(RestMs)) Thread.Sleep(1);
        }

        void SendNext()
        {
            if (outbox.NowNs >= beatAtNs)
            {
                beatAtNs = outbox.NowNs + HeartbeatNs;
                Send(outbox.Heartbeat());
            }
            if (outbox.Take(false, RestMs) is Entry entry) Send(entry);
        }

        void Send(Entry entry)
        {
            try
            {
                SendContext(entry);
                if (entry.Type == MessageType.Frame) SendFrame(entry);
                else connection.Send(header.Header(entry.Type, streamId, entry.Sequence, entry.TimeNs), entry.Json);
            }
            finally // or a frame's slot would keep the memory mapped
            {
                outbox.Recycle(entry);
            }
        }

        void SendContext(Entry entry)
        {
            if (entry.Context.Length == 0 || entry.Context.Matches(sentContext)) return;
            header.Header(MessageType.Context, streamId, entry.Sequence, entry.TimeNs);
            connection.Send(header, sentContext.Clear().Append(entry.Context));
        }

        void SendFrame(Entry frame)
        {
            if (!closing.IsSet) sharing.AskFor(frame.Layout.PaddedBytes);
            sharing.SendFrame(frame);
        }

        void ReadReplies()
        {
            while (connection.HasReply && !GivesUp())
            {
                MessageType type = connection.Receive(out byte[] body);
                string json = Encoding.UTF8.GetString(body);
                sharing.TakeReply(type, json);
                if (type == MessageType.Refusal) TakeRefusal(json);
                if (type != MessageType.Welcome || IsWelcomed) continue;
                Problem = null;
                SetWelcomed(true);
            }
        }

        void TakeRefusal(string json)
        {
            string code = Json.ReadText(json, "code");
            if (code != "unknown_stream") Problem = "the daemon refuses: " + (Json.ReadText(json, "reason") ?? code);
            else if (IsWelcomed) greetAtNs = 0; // otherwise it answers what was already in flight
            if (code != "bad_message") SetWelcomed(false);
        }

        void SetWelcomed(bool isWelcomed)
        {
            outbox.SetTaking(isWelcomed);
            IsWelcomed = isWelcomed;
            sentContext.Clear();
            beatAtNs = 0;
        }
    }
}
