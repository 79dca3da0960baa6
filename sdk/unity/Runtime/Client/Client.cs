using System;
using System.Collections;
using System.Collections.Generic;
using System.Net;
using System.Runtime.InteropServices;

namespace Glitchwatch
{
    public enum GameState { Playing, Loading, Menu, Cutscene, Paused }

    public enum SourceStatus { Live, Hidden, Down }

    public enum ReportSeverity { Low, Medium, High, Critical }

    /// <summary>
    /// One stream of frames, for any .NET game. Any thread may call any method. An absent, slow or
    /// refusing daemon never blocks a call or throws: frames are dropped and counted. Wrong
    /// arguments throw ArgumentException, with or without a daemon.
    /// </summary>
    public sealed class Client : IDisposable
    {
        const string DefaultAddress = "tcp://127.0.0.1:5757";
        internal const string StateKey = "game_state";
        const string Version = "0.1.0";
        const int ValueDepth = 3, MaxDetailLetters = 1000, MaxTitleLetters = 2000;
        static readonly string[] StateNames = { null, "loading", "menu", "cutscene", "paused" };
        static readonly string[] SeverityNames = { "low", "medium", "high", "critical" };

        [ThreadStatic] static Bytes scratch;
        readonly Outbox outbox = new Outbox();
        readonly Link link;

        /// <param name="address">If left out, the variable GLITCHWATCH_ADDRESS or the usual one.</param>
        /// <param name="name">Tells a game's streams apart.</param>
        /// <param name="system">Text for the keys "os", "gpu" and "driver".</param>
        public Client(
            string address = null, string game = "", string build = "", string name = "",
            IDictionary system = null)
        {
            var hello = new Dictionary<string, object>
            {
                ["game"] = game, ["build"] = build, ["name"] = name, ["system"] = system,
                ["sdk"] = "c# " + Version,
            };
            link = new Link(Parse(address), Checked(new Bytes().Value(hello), "the hello"), outbox);
        }

        /// <summary>Whether a daemon has welcomed the stream.</summary>
        public bool Connected => link.IsWelcomed;

        /// <summary>Frames that were begun and never sent.</summary>
        public long Dropped => outbox.Dropped;

        /// <summary>Why the other end has refused the stream or a message, or null.</summary>
        public string Refusal => link.Problem;

        static Bytes Scratch => (scratch ?? (scratch = new Bytes())).Clear();

        /// <summary>
        /// Call it when a frame has been drawn: that fixes its number, time and context. If true,
        /// read the frame back and call FinishFrame or DropFrame. If false, it has been dropped.
        /// Do not call it for frames that you skip to keep to a frame rate.
        /// </summary>
        public bool TryBeginFrame(out long ticket) => outbox.TryBeginFrame(out ticket);

        /// <summary>Copies the pixels, so that their buffer may be reused.</summary>
        public void FinishFrame(long ticket, IntPtr pixels, int sizeBytes, FrameLayout layout)
        {
            if (pixels == IntPtr.Zero || layout.SizeBytes == 0 || sizeBytes < layout.SizeBytes)
            {
                DropFrame(ticket);
                throw new ArgumentException($"the pixels are missing, or fewer than {layout.SizeBytes} bytes");
            }
            outbox.FinishFrame(ticket, outbox.BorrowPixels().Fill(pixels, layout, outbox.Memory), layout);
        }

        public void FinishFrame(long ticket, byte[] pixels, FrameLayout layout)
        {
            GCHandle pin = GCHandle.Alloc(pixels, GCHandleType.Pinned);
            try
            {
                FinishFrame(ticket, pin.AddrOfPinnedObject(), pixels?.Length ?? 0, layout);
            }
            finally
            {
                pin.Free();
            }
        }

        public void DropFrame(long ticket) => outbox.DropFrame(ticket);

        /// <summary>Describes the frames from now on. Other keys stay; null removes this one.</summary>
        public void SetContext(string key, object value) =>
            outbox.SetContext(key, Scratch.Value(value, ValueDepth));

        public void SetContext(string key, long value) => outbox.SetContext(key, Scratch.Integer(value));

        public void SetContext(string key, double value) => outbox.SetContext(key, Scratch.Number(value));

        public void SetContext(string key, double x, double y, double z) =>
            outbox.SetContext(key, Scratch.Byte('[').Number(x).Byte(',').Number(y).Byte(',').Number(z).Byte(']'));

        /// <summary>It reaches the daemon even if the game then blocks.</summary>
        public void SetState(GameState state)
        {
            if (state < GameState.Playing || state > GameState.Paused)
                throw new ArgumentException($"{state} is not a GameState");
            SetContext(StateKey, StateNames[(int)state]);
        }

        /// <summary>Notes that something happened now, such as a checkpoint.</summary>
        public void Mark(string name, IDictionary data = null) =>
            outbox.Mark(Checked(Scratch.Marker(name, data), "the marker"));

        /// <summary>
        /// Raises an incident, with a clip of this moment. Reports with one title are one issue. It
        /// may be called in a loop. The game is already in trouble, so no argument is refused.
        /// </summary>
        public void Report(string title, ReportSeverity severity = ReportSeverity.Medium)
        {
            title = title ?? "";
            if (severity < ReportSeverity.Low || severity > ReportSeverity.Critical) severity = ReportSeverity.Medium;
            outbox.Report(title.Length > MaxTitleLetters ? title.Remove(MaxTitleLetters) : title, SeverityNames[(int)severity]);
        }

        /// <summary>Says why frames have stopped, so that it is no freeze. Live ends that.</summary>
        public void SetStatus(SourceStatus status, string detail = "")
        {
            detail = detail ?? "";
            outbox.SetStatus(status, detail.Length > MaxDetailLetters ? detail.Remove(MaxDetailLetters) : detail);
        }

        /// <summary>Sends what is waiting and a goodbye. Returns in under half a second.</summary>
        public void Dispose() => link.Close();

        static Bytes Checked(Bytes json, string what) =>
            json.Length <= Json.MaxBytes ? json : throw new ArgumentException($"{what} is over 64 KiB; make it smaller");

        // Null for "off". Names are not taken, since looking one up can block the exit.
        static IPEndPoint Parse(string address)
        {
            const string scheme = "tcp://";
            if (string.IsNullOrEmpty(address)) address = Environment.GetEnvironmentVariable("GLITCHWATCH_ADDRESS");
            if (string.IsNullOrEmpty(address)) address = DefaultAddress;
            if (address == "off") return null;
            int colon = address.LastIndexOf(':');
            if (colon > scheme.Length && address.StartsWith(scheme, StringComparison.Ordinal))
            {
                string host = address.Substring(scheme.Length, colon - scheme.Length).Trim('[', ']');
                if (IPAddress.TryParse(host == "localhost" ? "127.0.0.1" : host, out IPAddress number)
                    && ushort.TryParse(address.Substring(colon + 1), out ushort port) && port > 0)
                    return new IPEndPoint(number, port);
            }
            throw new ArgumentException($"{address} is not an address like {DefaultAddress}");
        }
    }
}
