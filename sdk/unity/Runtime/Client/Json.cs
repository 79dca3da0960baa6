using System;
using System.Collections;
using System.Globalization;
using System.Text;

namespace Glitchwatch
{
    /// <summary>The little JSON that the protocol needs. Unity and .NET share no library for it.</summary>
    static class Json
    {
        public const int MaxBytes = 64 * 1024;
        const int MaxDepth = 16;
        const long Decimals = 1000000;
        static readonly CultureInfo Invariant = CultureInfo.InvariantCulture;

        public static Bytes Value(this Bytes json, object value, int depth = 1)
        {
            if (value == null) return json.Utf8("null");
            if (value is bool flag) return json.Utf8(flag ? "true" : "false");
            if (value is string text) return json.Text(text);
            if (value is float || value is double || value is decimal)
                return json.Number(Convert.ToDouble(value, Invariant));
            if (value.GetType().IsPrimitive && !(value is char))
                return json.Utf8(Convert.ToString(value, Invariant));
            if (!(value is IEnumerable items)) return json.Text(Convert.ToString(value, Invariant) ?? "");
            if (depth > MaxDepth) return json.Utf8("null");
            return value is IDictionary members ? json.Object(members, depth) : json.List(items, depth);
        }

        public static Bytes Text(this Bytes json, string text)
        {
            json.Byte('"');
            int start = 0;
            for (int index = 0; index < text.Length; index++)
            {
                char letter = text[index];
                if (letter >= ' ' && letter != '"' && letter != '\\') continue;
                json.Utf8(text, start, index - start).Utf8("\\u00");
                json.Byte('0' + (letter >> 4)).Byte("0123456789abcdef"[letter & 15]);
                start = index + 1;
            }
            return json.Utf8(text, start, text.Length - start).Byte('"');
        }

        /// <summary>To six decimals, since ToString would make garbage of every camera position.</summary>
        public static Bytes Number(this Bytes json, double value)
        {
            if (double.IsNaN(value) || double.IsInfinity(value)) return json.Utf8("null");
            if (Math.Abs(value) >= 1e12) return json.Utf8(value.ToString("R", Invariant));
            long scaled = (long)Math.Round(Math.Abs(value) * Decimals);
            if (value < 0 && scaled > 0) json.Byte('-');
            json.Digits((ulong)(scaled / Decimals));
            long rest = scaled % Decimals;
            if (rest > 0) json.Byte('.');
            for (long place = Decimals / 10; rest > 0; rest %= place, place /= 10)
                json.Byte('0' + (int)(rest / place));
            return json;
        }

        public static Bytes Integer(this Bytes json, long value) =>
            value < 0 ? json.Byte('-').Digits((ulong)-(value + 1) + 1) : json.Digits((ulong)value);

        /// <summary>Goes before a member or an item.</summary>
        public static Bytes Comma(this Bytes json)
        {
            byte last = json.Data[json.Length - 1];
            return last == '{' || last == '[' ? json : json.Byte(',');
        }

        /// <summary>A text member of the outermost object, or null.</summary>
        public static string ReadText(string json, string key)
        {
            string name = null;
            bool isValue = false;
            for (int index = 0, depth = 0; index < json.Length; index++)
            {
                char letter = json[index];
                if (letter == '{' || letter == '[') depth++;
                if (letter == '}' || letter == ']') depth--;
                if (letter == ':' || letter == ',') isValue = letter == ':';
                if (letter != '"') continue;
                string text = Unquote(json, ref index);
                if (depth == 1 && isValue && name == key) return text;
                name = text;
            }
            return null;
        }

        static string Unquote(string json, ref int index)
        {
            var text = new StringBuilder();
            while (++index < json.Length - 1 && json[index] != '"')
            {
                if (json[index] != '\\')
                {
                    text.Append(json[index]);
                }
                else if (json[++index] == 'u' && index + 4 < json.Length)
                {
                    string digits = json.Substring(index + 1, 4);
                    int.TryParse(digits, NumberStyles.HexNumber, Invariant, out int code);
                    text.Append((char)code);
                    index += 4;
                }
                else
                {
                    int control = "bfnrt".IndexOf(json[index]);
                    text.Append(control < 0 ? json[index] : "\b\f\n\r\t"[control]);
                }
            }
            return text.ToString();
        }

        static Bytes Digits(this Bytes json, ulong value) =>
            (value > 9 ? json.Digits(value / 10) : json).Byte('0' + (int)(value % 10));

        static Bytes Object(this Bytes json, IDictionary members, int depth)
        {
            json.Byte('{');
            foreach (DictionaryEntry member in members)
            {
                if (json.Length > MaxBytes) break; // the caller refuses it; it may have no end
                json.Comma().Text(member.Key.ToString()).Byte(':').Value(member.Value, depth + 1);
            }
            return json.Byte('}');
        }

        static Bytes List(this Bytes json, IEnumerable items, int depth)
        {
            json.Byte('[');
            foreach (object item in items)
            {
                if (json.Length > MaxBytes) break;
                json.Comma().Value(item, depth + 1);
            }
            return json.Byte(']');
        }
    }
}
