using System;
using System.Collections;
using System.Globalization;
using UnityEngine;

// A game need not mention this assembly, and the linker would then strip it.
[assembly: UnityEngine.Scripting.AlwaysLinkAssembly]

namespace Glitchwatch
{
    /// <summary>
    /// Sends the game's frames to the glitchwatch daemon. It starts by itself in the editor and in
    /// development builds. While it is off, calls do nothing. Call it from the main thread.
    /// </summary>
    public static class Hook
    {
        internal static Watcher Current;

        /// <summary>About how many frames a second to send at most; 0 for all of them.</summary>
        public static float MaxFps { get; set; } = DefaultFps();

        /// <summary>A taller picture is shrunk on the GPU; 0 for no limit.</summary>
        public static int MaxHeight { get; set; } = DefaultMaxHeight();

        /// <summary>Set it if clips are upside down on some device.</summary>
        public static bool FlipRows { get; set; }

        /// <summary>Whose position goes with each frame; null for Camera.main.</summary>
        public static Camera Camera { get; set; }

        /// <summary>Whether a daemon is taking the game's frames.</summary>
        public static bool IsWatched => Current?.Client.Connected ?? false;

        /// <summary>Starts in any build, or starts again. Arguments left out come from the project.</summary>
        public static void Start(string address = null, string game = null, string build = null)
        {
            Stop();
            address = address ?? Environment.GetEnvironmentVariable("GLITCHWATCH_ADDRESS");
            // Batch mode ends no frames, and a browser has neither sockets nor threads.
            if (address == "off" || Application.isBatchMode || Application.platform == RuntimePlatform.WebGLPlayer)
                return;
            Watcher.Create(address, game ?? Application.productName, build ?? Application.version);
        }

        public static void Stop() => Current?.Remove();

        /// <summary>It reaches the daemon even if the game then blocks.</summary>
        public static void SetState(GameState state) => Current?.SetState(state);

        /// <summary>Describes the frames from now on. Other keys stay; null removes this one.</summary>
        public static void SetContext(string key, object value)
        {
            Try((client, name, given) => client.SetContext(name, given), key, value);
            if (key == "scene") Current?.LeaveSceneAlone(value != null);
        }

        public static void SetContext(string key, long value) =>
            Try((client, name, given) => client.SetContext(name, given), key, value);

        public static void SetContext(string key, double value) =>
            Try((client, name, given) => client.SetContext(name, given), key, value);

        public static void SetContext(string key, Vector3 value) =>
            Try((client, name, given) => client.SetContext(name, given.x, given.y, given.z), key, value);

        /// <summary>Notes that something happened now, such as a checkpoint.</summary>
        public static void Mark(string name, IDictionary data = null) =>
            Try((client, text, given) => client.Mark(text, given), name, data);

        /// <summary>Raises an incident, with a clip of this moment. Any thread may call it.</summary>
        public static void Report(string title, ReportSeverity severity = ReportSeverity.Medium) =>
            Current?.Client?.Report(title, severity);

        static float DefaultFps()
        {
            string given = Environment.GetEnvironmentVariable("GLITCHWATCH_FPS");
            return float.TryParse(given, NumberStyles.Float, CultureInfo.InvariantCulture, out float fps) ? fps : 30;
        }

        static int DefaultMaxHeight()
        {
            string given = Environment.GetEnvironmentVariable("GLITCHWATCH_MAX_HEIGHT");
            return int.TryParse(given, NumberStyles.None, CultureInfo.InvariantCulture, out int height) ? height : 1080;
        }

        // A mistake is logged and not thrown, so that the game runs the same with the hook on or off.
        static void Try<T>(Action<Client, string, T> call, string key, T value)
        {
            if (Current == null) return;
            try
            {
                call(Current.Client, key, value);
            }
            catch (ArgumentException error)
            {
                Debug.LogError("glitchwatch: " + error.Message);
            }
        }

        [RuntimeInitializeOnLoadMethod(RuntimeInitializeLoadType.BeforeSceneLoad)]
        static void StartUnlessReleased()
        {
            if (Debug.isDebugBuild && Current == null) Start();
        }
    }
}
