// Encodes or reads each example that test_unity.py writes to it. It is compiled with the client.
using System;
using System.Collections.Generic;
using System.Linq;
using System.Text;
using Glitchwatch;

static class Fixtures
{
    static byte[] FromHex(string hex) =>
        Enumerable.Range(0, hex.Length / 2).Select(at => Convert.ToByte(hex.Substring(at * 2, 2), 16)).ToArray();

    static string Hex(Bytes bytes) => BitConverter.ToString(bytes.Data, 0, bytes.Length).Replace("-", "");

    static void Main(string[] arguments)
    {
        while (Console.ReadLine() is string line)
        {
            var fields = line.Split('|').Select(pair => pair.Split('=')).ToDictionary(pair => pair[0], pair => pair[1]);
            Console.WriteLine($"fixture|{fields["example"]}|{Result(fields, FromHex(arguments[0]))}");
        }
    }

    static string Result(Dictionary<string, string> fields, byte[] streamId)
    {
        Func<string, int> number = key => int.Parse(fields[key]);
        var type = (MessageType)Enum.Parse(typeof(MessageType), fields["type"], true);
        Bytes header = new Bytes().Header(type, streamId, number("sequence"), long.Parse(fields["time_ns"]));
        var body = new Bytes();
        switch (type)
        {
            case MessageType.Welcome:
            case MessageType.Refusal:
                string json = Encoding.UTF8.GetString(FromHex(fields["body"]));
                body.Value(new Dictionary<string, object>
                {
                    ["type"] = (int)Wire.TypeOf(FromHex(fields["header"])),
                    ["code"] = Json.ReadText(json, "code"), ["reason"] = Json.ReadText(json, "reason"),
                });
                return Encoding.UTF8.GetString(body.Data, 0, body.Length);
            case MessageType.Frame:
                header.Layout(new FrameLayout(
                    number("width"), number("height"), (PixelFormat)number("pixel_format"),
                    bool.Parse(fields["bottom_up"]), number("stride")));
                return Hex(header) + " " + fields["body"];
            case MessageType.Hello:
                body.Value(new Dictionary<string, object>
                {
                    ["game"] = "Demo", ["build"] = "1.4.2", ["name"] = "José", ["source"] = "engine",
                    ["sdk"] = "c 1.0", ["system"] = new Dictionary<string, string> { ["os"] = "Linux" },
                });
                break;
            case MessageType.Context:
                var context = new Context();
                context.Set("level", new Bytes().Value("dock"));
                if (fields["example"] == "context") context.Set("camera", new Bytes().Value(new[] { 1.5, 2, 3 }));
                else context.Set(Client.StateKey, new Bytes().Value("loading"));
                body = context.Body;
                break;
            case MessageType.Marker:
                body.Marker("checkpoint", new Dictionary<string, int> { ["number"] = 2 });
                break;
            case MessageType.Heartbeat:
                body.Heartbeat(number("dropped"), SourceStatus.Hidden, fields["detail"]);
                break;
            case MessageType.Goodbye:
                body.Goodbye(number("dropped"));
                break;
        }
        return Hex(header) + " " + Hex(body);
    }
}
