using System;
using System.Collections.Generic;

namespace Glitchwatch
{
    /// <summary>The context's keys and its message body. Not thread-safe.</summary>
    sealed class Context
    {
        static readonly Bytes Null = new Bytes().Utf8("null");

        readonly Dictionary<string, Bytes> values = new Dictionary<string, Bytes>();
        readonly Bytes previous = new Bytes();

        public readonly Bytes Body = new Bytes();

        public Context() => Write();

        /// <summary>Whether that was a change. JSON's null removes the key.</summary>
        public bool Set(string key, Bytes json)
        {
            if (json.Matches(Null)) return values.Remove(key) && Write();
            if (!values.TryGetValue(key, out Bytes value)) values[key] = value = new Bytes();
            if (value.Matches(json)) return false;
            previous.Clear().Append(value);
            value.Clear().Append(json);
            if (Write()) return true;
            value.Clear().Append(previous);
            if (value.Length == 0) values.Remove(key);
            Write();
            throw new ArgumentException($"\"{key}\" would take the context over 64 KiB; make it smaller");
        }

        /// <summary>Whether it fits.</summary>
        bool Write()
        {
            Body.Clear().Utf8("{\"values\":{");
            foreach (var member in values) Body.Comma().Text(member.Key).Byte(':').Append(member.Value);
            return Body.Utf8("}}").Length <= Json.MaxBytes;
        }
    }
}
