using System;
using System.IO;
using System.Runtime.InteropServices;
using System.Text;

namespace Glitchwatch
{
    /// <summary>The system's calls for the daemon's shared memory, on 64-bit Windows and Linux.</summary>
    static class NativeMemory
    {
#if UNITY_5_3_OR_NEWER && !UNITY_STANDALONE && !UNITY_EDITOR // other players cannot link these calls
        public static readonly string Feature = null;

        public static IntPtr Map(string name, long process, long file, long sizeBytes) => IntPtr.Zero;

        public static void Unmap(IntPtr start, long sizeBytes) { }

        public static void Copy(IntPtr to, IntPtr from, long sizeBytes) { }

        public static void YieldToTheGame() { }
#else
        const string Kernel = "kernel32.dll", Libc = "libc.so.6";
        static readonly bool IsWindows = RuntimeInformation.IsOSPlatform(OSPlatform.Windows);

        /// <summary>As a welcome names it, or null.</summary>
        public static readonly string Feature =
            IntPtr.Size < 8 ? null
            : IsWindows ? "\"file_mapping\""
            : RuntimeInformation.IsOSPlatform(OSPlatform.Linux) ? "\"memfd\"" : null;

        /// <exception cref="IOException">It is out of reach, or is not what was offered.</exception>
        public static IntPtr Map(string name, long process, long file, long sizeBytes) =>
            IsWindows ? MapByName(name, sizeBytes) : MapFile(name, $"/proc/{process}/fd/{file}", sizeBytes);

        public static void Unmap(IntPtr start, long sizeBytes)
        {
            if (IsWindows) UnmapViewOfFile(start);
            else munmap(start, sizeBytes);
        }

        public static void Copy(IntPtr to, IntPtr from, long sizeBytes)
        {
            if (IsWindows) RtlMoveMemory(to, from, sizeBytes);
            else CopyInPieces(to.ToInt64(), from.ToInt64(), sizeBytes);
        }

        /// <summary>From now on, waking this thread does not give it the core of the one that woke it.</summary>
        public static void YieldToTheGame()
        {
            const int batchPolicy = 3;
            int priority = 0;
            if (Feature == null) return;
            try
            {
                if (IsWindows) SetThreadPriorityBoost(GetCurrentThread(), 1);
                else sched_setscheduler(0, batchPolicy, ref priority);
            }
            catch (Exception) // a runtime may lack the system's library, or refuse to call it
            {
            }
        }

        // A slot has left the caches since its last use. On AMD, glibc writes a block that fits the
        // L2 cache without first reading its target.
        static void CopyInPieces(long to, long from, long sizeBytes)
        {
            const long pieceBytes = 448 << 10;
            for (long at = 0; at < sizeBytes; at += pieceBytes)
                memcpy(new IntPtr(to + at), new IntPtr(from + at), Math.Min(pieceBytes, sizeBytes - at));
        }

        static IntPtr MapByName(string name, long sizeBytes)
        {
            const int write = 2, denied = 5;
            IntPtr mapping = OpenFileMappingW(write, 0, @"Local\glitchwatch-" + name);
            if (mapping == IntPtr.Zero) throw OutOfReach(denied);
            IntPtr start = MapViewOfFile(mapping, write, 0, 0, sizeBytes);
            CloseHandle(mapping);
            return start != IntPtr.Zero ? start : throw new IOException("it cannot be mapped");
        }

        // In another container, the path may name anything.
        static IntPtr MapFile(string name, string path, long sizeBytes)
        {
            const int denied = 13, getSeals = 1034, cannotShrink = 2, fromEnd = 2, readWrite = 3, shared = 1;
            const int openFlags = 0x80902; // O_RDWR, O_NOCTTY, O_NONBLOCK and O_CLOEXEC
            var link = new byte[64];
            if (readlink(path, link, link.Length) < 0) throw OutOfReach(denied);
            if (!Encoding.ASCII.GetString(link).StartsWith("/memfd:glitchwatch-" + name, StringComparison.Ordinal))
                throw new IOException("another file is in its place");
            int file = open(path, openFlags);
            if (file < 0) throw OutOfReach(denied);
            try
            {
                int seals = fcntl(file, getSeals);
                if (seals < 0 || (seals & cannotShrink) == 0 || lseek(file, 0, fromEnd) < sizeBytes)
                    throw new IOException("its size is not sealed as offered");
                IntPtr start = mmap(IntPtr.Zero, sizeBytes, readWrite, shared, file, 0);
                return start != new IntPtr(-1) ? start : throw new IOException("it cannot be mapped");
            }
            finally
            {
                close(file);
            }
        }

        static IOException OutOfReach(int denied) =>
            new IOException(Marshal.GetLastWin32Error() == denied ? "access is denied" : "it is not found");

        [DllImport(Kernel, CharSet = CharSet.Unicode, ExactSpelling = true, SetLastError = true)]
        static extern IntPtr OpenFileMappingW(int access, int inherits, string name);
        [DllImport(Kernel)] static extern IntPtr MapViewOfFile(IntPtr mapping, int access, int high, int low, long size);
        [DllImport(Kernel)] static extern int UnmapViewOfFile(IntPtr start);
        [DllImport(Kernel)] static extern int CloseHandle(IntPtr handle);
        [DllImport(Kernel)] static extern void RtlMoveMemory(IntPtr to, IntPtr from, long size);
        [DllImport(Kernel)] static extern IntPtr GetCurrentThread();
        [DllImport(Kernel)] static extern int SetThreadPriorityBoost(IntPtr thread, int disables);

        [DllImport(Libc, SetLastError = true)] static extern long readlink(string path, [Out] byte[] link, long size);
        [DllImport(Libc, SetLastError = true)] static extern int open(string path, int flags);
        [DllImport(Libc)] static extern int fcntl(int file, int command);
        [DllImport(Libc)] static extern long lseek(int file, long offset, int origin);
        [DllImport(Libc)] static extern IntPtr mmap(IntPtr at, long size, int access, int flags, int file, long offset);
        [DllImport(Libc)] static extern int munmap(IntPtr start, long size);
        [DllImport(Libc)] static extern int close(int file);
        [DllImport(Libc)] static extern IntPtr memcpy(IntPtr to, IntPtr from, long size);
        [DllImport(Libc)] static extern int sched_setscheduler(int thread, int policy, ref int priority);
#endif
    }
}
