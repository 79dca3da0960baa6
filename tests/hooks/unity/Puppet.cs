// The game that engine_contract.py describes, on the fake Unity.
using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.IO;
using System.Linq;
using System.Threading;
using Glitchwatch;
using UnityEngine;

static class Puppet
{
    static int obeyed;
    static object litter;

    static void Main()
    {
        // Testers' PCs write decimals with commas.
        var culture = (System.Globalization.CultureInfo)Thread.CurrentThread.CurrentCulture.Clone();
        culture.NumberFormat.NumberDecimalSeparator = ",";
        Thread.CurrentThread.CurrentCulture = culture;
        Player.Load(typeof(Hook).Assembly);
        if (Environment.GetEnvironmentVariable("PUPPET_FAILS") != null)
        {
            Hook.Report("No shaders", ReportSeverity.Critical);
            Player.Unload();
            return;
        }
        while (true)
        {
            Play(1);
            string[] orders = Orders();
            if (orders.Length == obeyed) continue;
            foreach (string order in orders[obeyed++].Split(' '))
                if (!Obey(order)) return;
            Console.Error.WriteLine("did " + obeyed);
        }
    }

    static string[] Orders() => File.ReadAllLines(Environment.GetEnvironmentVariable("PUPPET_ORDERS"));

    static void Play(int frames, int restMs = 16)
    {
        for (; frames > 0; frames--)
        {
            Camera.main.transform.position = new Vector3 { x = ++Player.Frame, y = 1.5f, z = -2 };
            Player.Step();
            Thread.Sleep(restMs);
        }
    }

    static void Hang()
    {
        while (Orders().Length == obeyed) Thread.Sleep(10);
    }

    static bool Obey(string order)
    {
        switch (order)
        {
            case "loading": Hook.SetState(GameState.Loading); break;
            case "playing": Hook.SetState(GameState.Playing); break;
            case "describe": Describe(); break;
            case "overfill": Hook.SetContext("level", new string('x', 70000)); break;
            case "mark": Hook.Mark("checkpoint", new Dictionary<string, int> { ["number"] = 2 }); break;
            case "report": Report(); break;
            case "chatter": for (int repeat = 0; repeat < 300; repeat++) Hook.Mark("step"); break;
            case "hang": Hang(); break;
            case "play": Play(20); break;
            case "pause": case "unpause": Time.timeScale = order == "pause" ? 0 : 1; break;
            case "hide": case "show": Player.IsDrawing = order == "show"; break;
            case "resize": Screen.SetResolution(480, 270, false); break;
            case "shrink": Hook.MaxHeight = 90; break;
            case "flip": Hook.FlipRows = true; break;
            case "fail": case "mend": Player.FailsReadback = order == "fail"; break;
            case "suspend": Player.Behaviours[0].Tell("OnApplicationPause", true); break;
            case "editor-pause": UnityEditor.EditorApplication.isPaused = true; break;
            case "reload": Player.ReloadDomain(); break;
            case "start": Hook.Start(build: "qa"); break;
            case "alone": SendAlone(); break;
            case "reserve": CountTickets(); break;
            case "garbage": CountGarbage(); break;
            case "time": TimeClient(); break;
            case "quit": Player.Unload(); return false;
            default: throw new ArgumentException(order);
        }
        Player.Require(RenderTexture.active == null, "the active texture was left changed");
        return true;
    }

    static void Describe()
    {
        Hook.SetContext("odd", new Dictionary<string, object>
        {
            ["text"] = "é\"\\\n\u0001", ["nan"] = float.NaN, ["list"] = new object[] { 1, true, null, 0.25 },
        });
        Hook.SetContext("level", "dock");
        Hook.SetContext("gone", 1);
        Hook.SetContext("gone", null);
        Hook.SetContext("scene", "mine");
    }

    static void Report()
    {
        Hook.SetContext("level", "pit");
        for (int repeat = 0; repeat < 1000; repeat++) Hook.Report("Stuck", ReportSeverity.High);
        Hook.Report(new string('é', 70000), (ReportSeverity)7);
        Hook.SetContext("level", "dock");
    }

    // As a .NET game with no Unity does.
    static void SendAlone()
    {
        using (var client = new Client(game: "Alone"))
        {
            client.Mark("start");
            if (Orders().Last() == "alone") Hang();
            Console.Error.WriteLine("taken " + client.TryBeginFrame(out long _));
        }
    }

    // Frames this large get four slots, which is fewer than the frames that may wait.
    static void CountTickets()
    {
        Hook.Stop();
        var layout = new FrameLayout(1, 2, PixelFormat.Rgb, strideBytes: 17 << 20);
        using (var client = new Client())
        {
            SpinWait.SpinUntil(() => client.Connected);
            if (client.TryBeginFrame(out long ticket)) client.FinishFrame(ticket, new byte[(17 << 20) + 3], layout);
            Hang();
            Console.Error.WriteLine("tickets " + Enumerable.Range(0, 6).Count(_ => client.TryBeginFrame(out ticket)));
        }
    }

    // Collections count every thread's garbage. The second count shows what one object a frame does.
    static void CountGarbage()
    {
        const int frames = 1500;
        Hook.MaxFps = 0;
        Screen.SetResolution(16, 16, false);
        Play(300, 1);
        GC.Collect();
        int before = GC.CollectionCount(0);
        for (int frame = 0; frame < frames; frame++)
        {
            Hook.SetContext("speed", frame / 7.0);
            Play(1, 1);
        }
        int between = GC.CollectionCount(0);
        for (int frame = 0; frame < frames; frame++) litter = new int[4];
        int after = GC.CollectionCount(0);
        Console.Error.WriteLine($"collections {between - before} {after - between} {litter}");
    }

    // What the package asks of the client for one 1080p frame.
    static void TimeClient()
    {
        Hook.Stop();
        var layout = new FrameLayout(1920, 1080, PixelFormat.Rgba);
        byte[] pixels = Enumerable.Repeat((byte)90, 1920 * 1080 * 4).ToArray();
        var costsUs = new List<long>();
        using (var client = new Client())
        {
            SpinWait.SpinUntil(() => client.Connected, 3000);
            while (costsUs.Count < 61)
            {
                Array.Clear(pixels, 0, pixels.Length); // just drawn, as the baseline's frame is
                var watch = Stopwatch.StartNew();
                if (client.Connected) client.SetContext("camera", costsUs.Count, 1.5, -2);
                bool isTaken = client.TryBeginFrame(out long ticket);
                if (isTaken) client.FinishFrame(ticket, pixels, layout);
                if (isTaken == client.Connected) costsUs.Add(watch.Elapsed.Ticks / 10);
                Thread.Sleep(33);
            }
        }
        costsUs.RemoveRange(0, 20); // a slot costs more when it is first written
        costsUs.Sort();
        Console.Error.WriteLine($"cost: client {costsUs[20]} us");
    }
}
