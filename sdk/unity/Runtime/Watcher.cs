using System;
using System.Collections;
using System.Collections.Generic;
using UnityEngine;
using UnityEngine.Rendering;
using UnityEngine.SceneManagement;

namespace Glitchwatch
{
    /// <summary>
    /// Follows the game's frames. The stream lasts from OnEnable to OnDisable, which Unity also
    /// calls around a domain reload, on leaving play mode and on quitting.
    /// </summary>
    [AddComponentMenu("")]
    sealed class Watcher : MonoBehaviour
    {
        // Without this slack, a 60 Hz game capped at 30 would send every second or third frame by chance.
        const double CapSlack = 0.9;
        const int UndrawnSteps = 5;
        const double UndrawnS = 0.25;

        // A domain reload keeps these, and the other plain fields.
        [SerializeField] string address, game, build;
        GameState state;
        double capturedAtS, drawnAtS;
        int undrawnSteps;
        [NonSerialized] bool hasOwnScene;
        [NonSerialized] Scene namedScene;
        [NonSerialized] string refusal;
        ScreenReader reader;

        public Client Client { get; private set; }

        public static void Create(string address, string game, string build)
        {
            var holder = new GameObject("glitchwatch") { hideFlags = HideFlags.HideInHierarchy };
            DontDestroyOnLoad(holder);
            holder.SetActive(false); // or OnEnable would run before the fields were set
            var watcher = holder.AddComponent<Watcher>();
            watcher.address = address;
            watcher.game = game;
            watcher.build = build;
            holder.SetActive(true);
        }

        public void Remove()
        {
            gameObject.SetActive(false);
            Destroy(gameObject);
        }

        public void SetState(GameState declared)
        {
            state = declared;
            Client.SetState(state == GameState.Playing && Time.timeScale == 0 ? GameState.Paused : state);
        }

        public void LeaveSceneAlone(bool leave)
        {
            hasOwnScene = leave;
            namedScene = default(Scene);
        }

        void OnEnable()
        {
            var system = new Dictionary<string, string>
            {
                ["os"] = SystemInfo.operatingSystem,
                ["gpu"] = SystemInfo.graphicsDeviceName,
                ["driver"] = SystemInfo.graphicsDeviceVersion,
            };
            try
            {
                Client = new Client(address, game, build, system: system);
            }
            catch (ArgumentException error)
            {
                Debug.LogError("glitchwatch: " + error.Message);
                return;
            }
            reader = new ScreenReader(Client);
            Hook.Current = this;
#if UNITY_EDITOR
            UnityEditor.EditorApplication.pauseStateChanged += OnEditorPause;
#endif
            StartCoroutine(FollowFrames());
        }

        void OnDisable()
        {
            if (Client == null) return;
#if UNITY_EDITOR
            UnityEditor.EditorApplication.pauseStateChanged -= OnEditorPause;
#endif
            Hook.Current = null;
            StopAllCoroutines();
            reader.Dispose();
            Client.Dispose();
            Client = null;
        }

        void Update()
        {
            if (Client == null) return;
            if (++undrawnSteps > UndrawnSteps && Time.realtimeSinceStartupAsDouble - drawnAtS > UndrawnS)
                Client.SetStatus(SourceStatus.Hidden, "the game is running but not drawing");
            string newest = Client.Refusal;
            if (newest != null && newest != refusal) Debug.LogWarning("glitchwatch: " + (refusal = newest));
        }

        void OnApplicationPause(bool isPaused)
        {
            if (isPaused) Client?.SetStatus(SourceStatus.Hidden, "the game is suspended");
        }

#if UNITY_EDITOR
        void OnEditorPause(UnityEditor.PauseState pause) =>
            OnApplicationPause(pause == UnityEditor.PauseState.Paused);
#endif

        // The end of the frame comes after every camera and overlay, in every render pipeline.
        IEnumerator FollowFrames()
        {
            var endOfFrame = new WaitForEndOfFrame();
            while (true)
            {
                yield return endOfFrame;
                if (OnDemandRendering.willCurrentFrameRender && Screen.width > 0 && Screen.height > 0)
                    OnFrameDrawn();
            }
        }

        void OnFrameDrawn()
        {
            drawnAtS = Time.realtimeSinceStartupAsDouble;
            undrawnSteps = 0;
            // A frame skipped for the cap gets no number, so the daemon sees a slower game and no drops.
            if (Hook.MaxFps > 0 && drawnAtS - capturedAtS < CapSlack / Hook.MaxFps) return;
            capturedAtS = drawnAtS;
            if (!SystemInfo.supportsAsyncGPUReadback)
            {
                Client.SetStatus(SourceStatus.Down, "this graphics API has no asynchronous read-back; use another");
                return;
            }
            Client.SetStatus(SourceStatus.Live);
            if (Client.Connected) DescribeView();
            if (Client.TryBeginFrame(out long ticket)) reader.Read(ticket);
        }

        void DescribeView()
        {
            SetState(state);
            Scene scene = SceneManager.GetActiveScene();
            if (scene != namedScene && !hasOwnScene) // each reading of a name makes a string
            {
                Hook.SetContext("scene", scene.name);
                hasOwnScene = false;
                namedScene = scene;
            }
            Camera viewer = Hook.Camera != null ? Hook.Camera : Camera.main;
            if (viewer == null)
            {
                Client.SetContext("camera", null);
                Client.SetContext("camera_rotation", null);
                return;
            }
            Hook.SetContext("camera", viewer.transform.position);
            Hook.SetContext("camera_rotation", viewer.transform.eulerAngles);
        }
    }
}
