using System.Collections.Generic;
using System.Diagnostics;
using System.Threading;

namespace Glitchwatch
{
    /// <summary>One message that waits to go.</summary>
    sealed class Entry
    {
        public MessageType Type;
        public long Sequence, TimeNs;
        public readonly Bytes Context = new Bytes(); // empty for a marker, unless it is a report
        public readonly Bytes Json = new Bytes();
        public Pixels Pixels; // null until a frame has been read back
        public FrameLayout Layout;
        public SourceStatus Status;
        public string Detail;
    }

    /// <summary>
    /// A stream's numbering and its waiting messages, shared by the game's threads and the link's.
    /// A frame takes its place in the queue when it is drawn, with the context of that moment, and
    /// gets its pixels later. So slow read-back can neither reorder frames nor give one a later
    /// context.
    /// </summary>
    sealed class Outbox
    {
        const int MaxFrames = 6; // being read back, or waiting for the link
        const int MaxBytes = 32 << 20; // no frame is begun while this much waits
        const int MaxEntries = 64, MaxMarkers = 256, LostAfterFrames = 60;
        const int MaxReports = 32; // different ones of each severity, in one period
        const long ReportPeriodNs = 1000000000;
        const long HoldNs = 250000000; // how long read-back may hold up a change of state or status

        readonly object gate = new object(); // never held over I/O or a copy of pixels
        readonly Stopwatch clock = Stopwatch.StartNew();
        readonly Context context = new Context();
        readonly List<Entry> queue = new List<Entry>(); // frames, and heartbeats that announce changes
        readonly Queue<Entry> markers = new Queue<Entry>();
        readonly Queue<Entry> reports = new Queue<Entry>(); // markers that are never dropped to make room
        readonly Dictionary<string, HashSet<string>> reported = new Dictionary<string, HashSet<string>>();
        readonly Stack<Entry> spareEntries = new Stack<Entry>();
        readonly Stack<Pixels> sparePixels = new Stack<Pixels>();
        long sequence, dropped, periodEndsNs;
        long withdrawn; // frames whose numbers have passed to later ones
        bool takesFrames;
        SourceStatus status, toldStatus;
        string detail = "", toldDetail = "";

        public volatile SharedMemory Memory; // only the link sets it

        public long NowNs => clock.Elapsed.Ticks * 100;

        public long Dropped
        {
            get { lock (gate) return dropped; }
        }

        public bool HasReports
        {
            get { lock (gate) return reports.Count > 0; }
        }

        bool IsReadingBack =>
            queue.Count > 0 && queue[0].Type == MessageType.Frame && queue[0].Pixels == null;

        public bool TryBeginFrame(out long ticket)
        {
            lock (gate)
            {
                if (IsReadingBack && sequence - queue[0].Sequence > LostAfterFrames) Drop(queue[0]);
                bool isTaken = takesFrames && HasRoom();
                if (isTaken) queue.Add(NewEntry(MessageType.Frame));
                else dropped++;
                ticket = sequence++;
                return isTaken;
            }
        }

        public Pixels BorrowPixels()
        {
            lock (gate) return sparePixels.Count > 0 ? sparePixels.Pop() : new Pixels();
        }

        public void FinishFrame(long ticket, Pixels pixels, FrameLayout layout)
        {
            lock (gate)
            {
                Entry frame = Unfinished(ticket);
                if (frame == null)
                {
                    sparePixels.Push(pixels.Clear());
                    return;
                }
                frame.Pixels = pixels;
                frame.Layout = layout;
                Monitor.Pulse(gate);
            }
        }

        public void DropFrame(long ticket)
        {
            lock (gate)
                if (Unfinished(ticket) is Entry frame) Drop(frame);
        }

        public void SetContext(string key, Bytes json)
        {
            lock (gate)
                if (context.Set(key, json) && key == Client.StateKey) Announce();
        }

        public void SetStatus(SourceStatus newStatus, string newDetail)
        {
            lock (gate)
            {
                if (newStatus == status && newDetail == detail) return;
                status = newStatus;
                detail = newDetail;
                Announce();
            }
        }

        public void Mark(Bytes json)
        {
            lock (gate)
            {
                Entry marker = NewEntry(MessageType.Marker);
                marker.Sequence -= withdrawn;
                marker.Context.Clear();
                marker.Json.Append(json);
                markers.Enqueue(marker);
                if (markers.Count > MaxMarkers) Recycle(markers.Dequeue());
                Monitor.Pulse(gate);
            }
        }

        /// <summary>A repeat, or one too many, is dropped. A period lasts until its reports have gone.</summary>
        public void Report(string title, string severity)
        {
            lock (gate)
            {
                if (reports.Count == 0 && NowNs >= periodEndsNs)
                {
                    foreach (HashSet<string> each in reported.Values) each.Clear();
                    periodEndsNs = NowNs + ReportPeriodNs;
                }
                if (!reported.TryGetValue(severity, out HashSet<string> titles))
                    reported[severity] = titles = new HashSet<string>();
                if (titles.Count >= MaxReports || !titles.Add(title)) return;
                Entry report = NewEntry(MessageType.Marker);
                report.Sequence -= withdrawn;
                report.Json.Marker(title, new Dictionary<string, string> { ["glitchwatch_report"] = severity });
                reports.Enqueue(report);
                Monitor.Pulse(gate);
            }
        }

        /// <summary>Waiting frames are dropped either way. Markers wait for the next daemon.</summary>
        public void SetTaking(bool takes)
        {
            lock (gate)
            {
                takesFrames = takes;
                foreach (Entry entry in queue)
                {
                    if (entry.Type == MessageType.Frame) dropped++;
                    Recycle(entry);
                }
                queue.Clear();
                toldStatus = status;
                toldDetail = detail;
                if (!takes) sparePixels.Clear();
            }
        }

        /// <summary>The next message that can go, or null. Closing does not wait for read-back.</summary>
        public Entry Take(bool closing, int waitMs)
        {
            lock (gate)
            {
                Entry entry = Next(closing);
                if (entry != null || closing) return entry;
                Monitor.Wait(gate, waitMs);
                return Next(false);
            }
        }

        /// <summary>
        /// It speaks for the head of the queue. Counting frames that have not gone would make a hang
        /// look like drops, and running ahead of a backlog would make a slow daemon see a freeze.
        /// </summary>
        public Entry Heartbeat()
        {
            lock (gate)
            {
                Entry beat = NewEntry(MessageType.Heartbeat);
                if (queue.Count > 0)
                {
                    beat.Sequence = queue[0].Sequence;
                    beat.Context.Clear().Append(queue[0].Context);
                    if (!IsReadingBack) beat.TimeNs = queue[0].TimeNs;
                }
                beat.Sequence -= withdrawn;
                beat.Json.Heartbeat(dropped, toldStatus, toldDetail);
                return beat;
            }
        }

        public Entry Goodbye()
        {
            lock (gate)
            {
                Entry goodbye = NewEntry(MessageType.Goodbye);
                goodbye.Sequence -= withdrawn;
                goodbye.Json.Goodbye(dropped);
                return goodbye;
            }
        }

        public void Recycle(Entry entry)
        {
            lock (gate)
            {
                if (entry.Pixels != null) sparePixels.Push(entry.Pixels.Clear());
                entry.Pixels = null;
                spareEntries.Push(entry);
            }
        }

        Entry Next(bool closing)
        {
            for (; IsReadingBack && (closing || IsHoldingUpNews()); withdrawn++)
            {
                Recycle(queue[0]);
                queue.RemoveAt(0);
            }
            bool isReportFirst = reports.Count > 0 && (markers.Count == 0 || reports.Peek().TimeNs < markers.Peek().TimeNs);
            if (isReportFirst) return reports.Dequeue();
            if (markers.Count > 0) return markers.Dequeue();
            if (queue.Count == 0 || IsReadingBack) return null;
            Entry entry = queue[0];
            queue.RemoveAt(0);
            entry.Sequence -= withdrawn;
            if (entry.Type == MessageType.Heartbeat)
                entry.Json.Heartbeat(dropped, toldStatus = entry.Status, toldDetail = entry.Detail);
            return entry;
        }

        Entry NewEntry(MessageType type)
        {
            Entry entry = spareEntries.Count > 0 ? spareEntries.Pop() : new Entry();
            entry.Type = type;
            entry.Sequence = sequence;
            entry.TimeNs = NowNs;
            entry.Context.Clear().Append(context.Body);
            entry.Json.Clear();
            entry.Status = status;
            entry.Detail = detail;
            return entry;
        }

        void Announce()
        {
            if (!takesFrames) return;
            int last = queue.Count - 1;
            if (queue.Count >= MaxEntries && queue[last].Type == MessageType.Heartbeat)
            {
                Recycle(queue[last]);
                queue.RemoveAt(last);
            }
            queue.Add(NewEntry(MessageType.Heartbeat));
            Monitor.Pulse(gate);
        }

        Entry Unfinished(long ticket)
        {
            foreach (Entry entry in queue)
                if (entry.Type == MessageType.Frame && entry.Sequence == ticket && entry.Pixels == null)
                    return entry;
            return null;
        }

        void Drop(Entry frame)
        {
            queue.Remove(frame);
            Recycle(frame);
            dropped++;
        }

        bool HasRoom()
        {
            long frames = 0, sizeBytes = 0;
            int slots = 1; // the frames that are still being read back will need one each
            foreach (Entry entry in queue)
            {
                if (entry.Type == MessageType.Frame) frames++;
                if (entry.Pixels != null) sizeBytes += entry.Pixels.Length;
                else if (entry.Type == MessageType.Frame) slots++;
            }
            return frames < MaxFrames && sizeBytes < MaxBytes && Memory?.HasFreeSlots(slots) != false;
        }

        // A game that says "loading" and then blocks will not finish its read-back until afterwards.
        bool IsHoldingUpNews()
        {
            if (NowNs - queue[0].TimeNs < HoldNs) return false;
            foreach (Entry entry in queue)
                if (entry.Type == MessageType.Heartbeat) return true;
            return false;
        }
    }
}
