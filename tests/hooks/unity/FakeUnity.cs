// The part of Unity's API that the package uses, with the signatures and rules of its scripting
// reference. What Unity would punish, this throws for.
using System;
using System.Collections;
using System.Collections.Generic;
using System.Linq;
using System.Reflection;
using System.Runtime.InteropServices;
using System.Threading;
using UnityEngine;
using UnityEngine.Rendering;

public static class Player
{
    static readonly Thread MainThread = Thread.CurrentThread;
    public static readonly List<MonoBehaviour> Behaviours = new List<MonoBehaviour>();
    public static bool IsDrawing = true, IsEndOfFrame, FailsReadback;
    public static int Frame, TexturesHeld;

    public static bool Has(string trait) =>
        (Environment.GetEnvironmentVariable("FAKE_UNITY") ?? "").Contains(trait);

    public static T OnMain<T>(T value)
    {
        Require(Thread.CurrentThread == MainThread, "Unity's API was called off the main thread");
        return value;
    }

    public static void Require(bool rule, string broken)
    {
        if (!rule) throw new InvalidOperationException(broken);
    }

    public static void Load(Assembly assembly)
    {
        foreach (MethodInfo method in assembly.GetTypes().SelectMany(
            type => type.GetMethods(BindingFlags.Static | BindingFlags.NonPublic)))
            if (method.IsDefined(typeof(RuntimeInitializeOnLoadMethodAttribute))) method.Invoke(null, null);
    }

    public static void Step()
    {
        AsyncGPUReadback.Deliver(Frame - 3);
        foreach (MonoBehaviour behaviour in Behaviours) behaviour.Step?.Invoke();
        IsEndOfFrame = true;
        foreach (MonoBehaviour behaviour in Behaviours)
            if (IsDrawing && behaviour.Routine?.Current is WaitForEndOfFrame) behaviour.Routine.MoveNext();
        IsEndOfFrame = false;
    }

    public static void Unload()
    {
        foreach (MonoBehaviour behaviour in Behaviours.ToArray()) behaviour.gameObject.SetActive(false);
        Require(AsyncGPUReadback.Pending.Count == 0, "a callback outlives its domain");
        Require(TexturesHeld == 0, "a temporary texture was never released");
        Require(!UnityEditor.EditorApplication.HasListeners, "an editor event is still subscribed");
    }

    /// <summary>Each behaviour is made anew, with only those fields that Unity can serialise.</summary>
    public static void ReloadDomain()
    {
        MonoBehaviour[] old = Behaviours.ToArray();
        Unload();
        foreach (MonoBehaviour before in old)
        {
            var after = (MonoBehaviour)Activator.CreateInstance(before.GetType());
            foreach (FieldInfo field in before.GetType().GetFields(BindingFlags.Instance | BindingFlags.NonPublic))
                if (!field.IsNotSerialized && Type.GetTypeCode(field.FieldType) != TypeCode.Object)
                    field.SetValue(after, field.GetValue(before));
            before.gameObject.Attach(after);
            before.gameObject.SetActive(true);
        }
    }
}

namespace UnityEngine
{
    public enum HideFlags { HideInHierarchy = 1 }
    public enum RuntimePlatform { LinuxPlayer = 13, WebGLPlayer = 17 }
    public enum RuntimeInitializeLoadType { BeforeSceneLoad = 1 }
    public enum RenderTextureFormat { ARGB32 }
    public enum TextureFormat { RGBA32 = 4 }
    public sealed class SerializeField : Attribute { }
    public sealed class WaitForEndOfFrame { }
    public sealed class Coroutine { }
    public sealed class AddComponentMenu : Attribute { public AddComponentMenu(string menuName) { } }

    public class RuntimeInitializeOnLoadMethodAttribute : Attribute
    {
        public RuntimeInitializeOnLoadMethodAttribute(RuntimeInitializeLoadType loadType) { }
    }

    public struct Vector3 { public float x, y, z; }

    public class Object
    {
        public HideFlags hideFlags { get; set; }
        public static void DontDestroyOnLoad(Object target) { }
        public static void Destroy(Object obj) => (obj as GameObject)?.SetActive(false);
    }

    public sealed class GameObject : Object
    {
        MonoBehaviour behaviour;
        bool isActive = true;

        public GameObject(string name) { }

        public T AddComponent<T>() where T : Component
        {
            var component = Activator.CreateInstance<T>();
            Attach(component as MonoBehaviour);
            if (isActive) Enable();
            return component;
        }

        public void SetActive(bool value)
        {
            if (isActive == OnMain(value)) return;
            isActive = value;
            if (behaviour == null) return;
            if (value) Enable();
            else if (Player.Behaviours.Remove(behaviour)) behaviour.Tell("OnDisable");
        }

        internal void Attach(MonoBehaviour added) => (behaviour = added).gameObject = this;

        static bool OnMain(bool value) => Player.OnMain(value);

        void Enable()
        {
            Player.Behaviours.Add(behaviour);
            behaviour.Step = (Action)behaviour.Find("Update")?.CreateDelegate(typeof(Action), behaviour);
            behaviour.Tell("OnEnable");
        }
    }

    public class Component : Object
    {
        public GameObject gameObject { get; internal set; }
        public Transform transform { get; } = new Transform();
    }

    public class Transform
    {
        public Vector3 position { get; set; }
        public Vector3 eulerAngles { get; set; }
    }

    public class MonoBehaviour : Component
    {
        internal IEnumerator Routine;
        internal Action Step;

        public Coroutine StartCoroutine(IEnumerator routine)
        {
            (Routine = routine).MoveNext();
            return new Coroutine();
        }

        public void StopAllCoroutines() => Routine = null;

        internal MethodInfo Find(string name) =>
            GetType().GetMethod(name, BindingFlags.Instance | BindingFlags.NonPublic);

        public void Tell(string name, params object[] arguments) => Find(name)?.Invoke(this, arguments);
    }

    public sealed class Camera : Component
    {
        static readonly Camera Main = new Camera();
        public static Camera main => Player.OnMain(Main);
    }

    public static class Application
    {
        public static string productName => Player.OnMain("Puppet");
        public static string version => Player.OnMain("1.4.2");
        public static bool isBatchMode => Player.Has("batch");
        public static RuntimePlatform platform => RuntimePlatform.LinuxPlayer;
    }

    public static class Debug
    {
        public static bool isDebugBuild => !Player.Has("release");
        public static void LogError(object message) => Console.Error.WriteLine(message);
        public static void LogWarning(object message) => Console.Error.WriteLine(message);
    }

    public static class SystemInfo
    {
        public static string operatingSystem => "Fake OS";
        public static string graphicsDeviceName => "Fake GPU";
        public static string graphicsDeviceVersion => "Fake 1.0";
        public static bool graphicsUVStartsAtTop { get; } = !Player.Has("opengl");
        public static bool supportsAsyncGPUReadback { get; } = !Player.Has("no-readback");
    }

    public static class Time
    {
        static readonly System.Diagnostics.Stopwatch Clock = System.Diagnostics.Stopwatch.StartNew();
        public static float timeScale { get; set; } = 1;
        public static double realtimeSinceStartupAsDouble => Player.OnMain(Clock.Elapsed.TotalSeconds);
    }

    public static class Screen
    {
        public static int width { get; private set; } = 322;
        public static int height { get; private set; } = 181;

        public static void SetResolution(int newWidth, int newHeight, bool fullscreen)
        {
            width = newWidth;
            height = newHeight;
        }
    }

    public class Texture : Object
    {
        internal int Frame; // which is all it takes to draw the puppet's picture
        internal bool IsHeld;
        public int width { get; internal set; }
        public int height { get; internal set; }
    }

    public class RenderTexture : Texture
    {
        static readonly Stack<RenderTexture> Pool = new Stack<RenderTexture>();
        public static RenderTexture active { get; set; }

        public static RenderTexture GetTemporary(int width, int height, int depthBuffer, RenderTextureFormat format)
        {
            RenderTexture texture = Player.OnMain(Pool.Count > 0) ? Pool.Pop() : new RenderTexture();
            texture.width = width;
            texture.height = height;
            texture.Frame = -1;
            texture.IsHeld = true;
            Player.TexturesHeld++;
            return texture;
        }

        public static void ReleaseTemporary(RenderTexture temp)
        {
            Player.Require(temp.IsHeld, "a texture was released twice");
            temp.IsHeld = false;
            Player.TexturesHeld--;
            Pool.Push(temp);
        }
    }

    public static class ScreenCapture
    {
        public static void CaptureScreenshotIntoRenderTexture(RenderTexture renderTexture)
        {
            Player.Require(Player.IsEndOfFrame, "the screen was captured before the end of the frame");
            Player.Require(renderTexture.width == Screen.width, "the texture is not the screen's size");
            renderTexture.Frame = Player.Frame;
        }
    }

    public static class Graphics
    {
        public static void Blit(Texture source, RenderTexture dest) =>
            (RenderTexture.active = dest).Frame = source.Frame;
    }
}

namespace UnityEngine.Scripting
{
    [AttributeUsage(AttributeTargets.Assembly)]
    public class AlwaysLinkAssemblyAttribute : Attribute { }
}

namespace UnityEngine.SceneManagement
{
    public struct Scene
    {
        internal int Handle;
        public string name => new string("docks".ToCharArray());
        public static bool operator ==(Scene lhs, Scene rhs) => lhs.Handle == rhs.Handle;
        public static bool operator !=(Scene lhs, Scene rhs) => lhs.Handle != rhs.Handle;
        public override bool Equals(object other) => other is Scene scene && scene == this;
        public override int GetHashCode() => Handle;
    }

    public class SceneManager
    {
        public static Scene GetActiveScene() => Player.OnMain(new Scene { Handle = 1 });
    }
}

namespace UnityEngine.Rendering
{
    public class OnDemandRendering { public static bool willCurrentFrameRender => true; }

    public struct AsyncGPUReadbackRequest
    {
        internal Texture Source;
        internal Action<AsyncGPUReadbackRequest> Callback;
        internal int Frame;
        internal IntPtr Data;
        public bool hasError { get; internal set; }

        public Unity.Collections.NativeArray<T> GetData<T>(int layer = 0) where T : struct
        {
            Player.Require(Data != IntPtr.Zero && !hasError, "the request has no data");
            return new Unity.Collections.NativeArray<T> { Data = Data, Length = Source.width * Source.height * 4 };
        }
    }

    public static class AsyncGPUReadback
    {
        internal static readonly Queue<AsyncGPUReadbackRequest> Pending = new Queue<AsyncGPUReadbackRequest>();
        static readonly IntPtr Memory = Marshal.AllocHGlobal(1920 * 1080 * 4);

        public static AsyncGPUReadbackRequest Request(
            Texture src, int mipIndex, TextureFormat dstFormat, Action<AsyncGPUReadbackRequest> callback = null)
        {
            Player.Require(SystemInfo.supportsAsyncGPUReadback, "this device has no read-back");
            var request = new AsyncGPUReadbackRequest { Source = src, Callback = callback, Frame = Player.Frame };
            Pending.Enqueue(request);
            return request;
        }

        public static void WaitAllRequests()
        {
            Player.Require(!Player.IsEndOfFrame, "the render thread was stalled in play");
            Deliver(int.MaxValue);
        }

        /// <summary>Callbacks come frames later, on the main thread, and the data dies with them.</summary>
        internal static unsafe void Deliver(int upToFrame)
        {
            while (Pending.Count > 0 && Pending.Peek().Frame <= upToFrame)
            {
                AsyncGPUReadbackRequest request = Pending.Dequeue();
                Texture source = request.Source;
                var pixels = (uint*)(request.Data = Memory);
                for (int index = 0; index < source.width * source.height; index++)
                    pixels[index] = 0xFF008040 | (uint)(source.Frame % 256) << 16;
                int corner = SystemInfo.graphicsUVStartsAtTop ? 0 : source.width * (source.height - 1);
                pixels[corner] = 0xFF0000FF;
                request.hasError = Player.FailsReadback || !source.IsHeld;
                request.Callback(request);
                pixels[corner] = 0;
            }
        }
    }
}

namespace Unity.Collections
{
    public struct NativeArray<T> where T : struct
    {
        internal IntPtr Data;
        public int Length { get; internal set; }
    }
}

namespace Unity.Collections.LowLevel.Unsafe
{
    public static class NativeArrayUnsafeUtility
    {
        public static unsafe void* GetUnsafeReadOnlyPtr<T>(this NativeArray<T> nativeArray) where T : struct =>
            (void*)nativeArray.Data;
    }
}

namespace UnityEditor
{
    public enum PauseState { Paused, Unpaused }

    public sealed class EditorApplication
    {
        public static event Action<PauseState> pauseStateChanged;
        internal static bool HasListeners => pauseStateChanged != null;
        public static bool isPaused { set => pauseStateChanged?.Invoke(value ? PauseState.Paused : PauseState.Unpaused); }
    }
}
