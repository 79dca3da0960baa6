using System.Collections;
using System.Text;

namespace Glitchwatch
{
    enum MessageType
    {
        None, Hello, Welcome, Refusal, Frame, Context, Marker, Heartbeat, Goodbye,
        MemoryRequest, MemoryOffer, MemoryFailure, SharedFrame,
    }

    /// <summary>The bytes of protocol 1.</summary>
    static class Wire
    {
        const int HeaderBytes = 48, FrameHeaderBytes = 64;

        public static Bytes Header(
            this Bytes header, MessageType type, byte[] streamId, long sequence, long timeNs)
        {
            header.Clear().Utf8("GLWT").LittleEndian(1, 2);
            bool isFrame = type == MessageType.Frame || type == MessageType.SharedFrame;
            header.LittleEndian(isFrame ? FrameHeaderBytes : HeaderBytes, 2);
            header.LittleEndian((int)type, 8); // and six reserved bytes
            header.Append(streamId, streamId.Length);
            return header.LittleEndian(sequence, 8).LittleEndian(timeNs, 8);
        }

        /// <summary>The rest of a frame's header.</summary>
        public static Bytes Layout(this Bytes header, FrameLayout layout)
        {
            header.LittleEndian(layout.Width, 4).LittleEndian(layout.Height, 4);
            header.LittleEndian(layout.StrideBytes, 4);
            return header.Byte((int)layout.Format).Byte(0).Byte(layout.BottomUp ? 1 : 0).Byte(0);
        }

        public static Bytes Marker(this Bytes body, string name, IDictionary data) =>
            body.Clear().Utf8("{\"name\":").Value(name).Utf8(",\"data\":").Value(data, 2).Byte('}');

        public static Bytes Heartbeat(this Bytes body, long dropped, SourceStatus status, string detail)
        {
            string name = status == SourceStatus.Live ? "live" : status == SourceStatus.Hidden ? "hidden" : "down";
            body.Clear().Utf8("{\"dropped\":").Integer(dropped);
            return body.Utf8(",\"status\":").Text(name).Utf8(",\"detail\":").Text(detail).Byte('}');
        }

        public static Bytes Goodbye(this Bytes body, long dropped) =>
            body.Clear().Utf8("{\"dropped\":").Integer(dropped).Byte('}');

        public static MessageType TypeOf(byte[] header)
        {
            bool isOurs = header.Length >= HeaderBytes && Encoding.ASCII.GetString(header, 0, 4) == "GLWT";
            return isOurs ? (MessageType)(header[8] | header[9] << 8) : MessageType.None;
        }
    }
}
