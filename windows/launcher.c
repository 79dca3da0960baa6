/* glitchwatch.exe: runs `glitchwatch app` on the Python beside it, with no console to be seen.
 * Its arguments are passed on. What stops the window from opening is shown in a message box. */
#include <windows.h>

#include <shlwapi.h>
#include <strsafe.h>

enum { LONGEST = 32768, TAIL_BYTES = 1200, POLL_MS = 250, FIRST_START_MS = 60000 };

static const wchar_t NOT_UNPACKED[] =
    L"glitchwatch cannot find its other files. It cannot run from inside the zip, or away from "
    L"its folder.\n\nRight-click the zip and choose \"Extract All\". Then double-click "
    L"glitchwatch.exe in the new folder.";
static const wchar_t UNPACK_AGAIN[] =
    L"If files are missing, unpack the zip again, and check that your virus scanner has not "
    L"removed any.";

static wchar_t message[LONGEST];

static int fail(const wchar_t *text) {
  MessageBoxW(NULL, text, L"glitchwatch cannot run", MB_ICONERROR | MB_SETFOREGROUND);
  return 2;
}

/* Two at once would fight over the hotkey. Gives -1 if this one is to go on, or its exit code. */
static int defer_to_first(HANDLE running) {
  for (int waited_ms = 0; waited_ms < FIRST_START_MS; waited_ms += POLL_MS) {
    if (running && WaitForSingleObject(running, POLL_MS) != WAIT_TIMEOUT) return -1;
    HWND window = FindWindowW(L"TkTopLevel", L"glitchwatch");
    if (window) {
      if (IsIconic(window)) ShowWindow(window, SW_RESTORE);
      SetForegroundWindow(window);
      return 0;
    }
    if (!running) Sleep(POLL_MS); /* the first runs as administrator */
  }
  return fail(L"glitchwatch is running already, but shows no window. End it in Task Manager, and "
              L"start it again.");
}

static HANDLE open_log(wchar_t *path) {
  SECURITY_ATTRIBUTES inherited = {sizeof inherited, NULL, TRUE};
  DWORD access = GENERIC_READ | GENERIC_WRITE, shared = FILE_SHARE_READ | FILE_SHARE_WRITE;
  GetTempPathW(LONGEST, path);
  StringCchCatW(path, LONGEST, L"glitchwatch.log");
  HANDLE log = CreateFileW(path, access, shared, &inherited, CREATE_ALWAYS, 0, NULL);
  if (log != INVALID_HANDLE_VALUE) return log;
  StringCchCopyW(path, LONGEST, L"none, since the temporary folder cannot be written to");
  return CreateFileW(L"NUL", access, shared, &inherited, OPEN_EXISTING, 0, NULL);
}

static int explain_exit(DWORD code, HANDLE log, const wchar_t *log_path) {
  char bytes[TAIL_BYTES];
  wchar_t tail[TAIL_BYTES + 1] = {0};
  DWORD count = 0, size = GetFileSize(log, NULL);
  SetFilePointer(log, size > TAIL_BYTES ? size - TAIL_BYTES : 0, NULL, FILE_BEGIN);
  ReadFile(log, bytes, sizeof bytes, &count, NULL);
  MultiByteToWideChar(CP_UTF8, 0, bytes, count, tail, TAIL_BYTES);
  StringCchPrintfW(message, LONGEST,
                   L"glitchwatch has stopped (code 0x%lX). The clips that it had saved are safe."
                   L"\n\n%ls\n%ls\n\nThe whole log: %ls",
                   code, tail, UNPACK_AGAIN, log_path);
  return fail(message);
}

int WINAPI wWinMain(HINSTANCE instance, HINSTANCE previous, wchar_t *arguments, int show) {
  static wchar_t python[LONGEST], command[LONGEST], log_path[LONGEST];
  (void)instance, (void)previous, (void)show;
  GetModuleFileNameW(NULL, python, LONGEST);
  *PathFindFileNameW(python) = 0;
  StringCchCatW(python, LONGEST, L"program\\python.exe");
  if (GetFileAttributesW(python) == INVALID_FILE_ATTRIBUTES) return fail(NOT_UNPACKED);
  HANDLE running = CreateMutexW(NULL, FALSE, L"Local\\glitchwatch-app");
  int deferred = defer_to_first(running);
  if (deferred >= 0) return deferred;

  /* Another Python, or a tool that holds one, may have set these for its own Tk. */
  SetEnvironmentVariableW(L"TCL_LIBRARY", NULL);
  SetEnvironmentVariableW(L"TK_LIBRARY", NULL);
  SetEnvironmentVariableW(L"TCLLIBPATH", NULL);
  StringCchPrintfW(command, LONGEST, L"\"%ls\" -I -B -X utf8 -m glitchwatch app %ls", python,
                   arguments);
  HANDLE log = open_log(log_path);
  STARTUPINFOW start = {
      .cb = sizeof start, .dwFlags = STARTF_USESTDHANDLES, .hStdOutput = log, .hStdError = log};
  PROCESS_INFORMATION child;
  /* With a hidden console, and not with none, the programs that it starts open none either. */
  if (!CreateProcessW(python, command, NULL, NULL, TRUE, CREATE_NO_WINDOW, NULL, NULL, &start,
                      &child)) {
    wchar_t cause[512] = {0};
    FormatMessageW(FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS, NULL,
                   GetLastError(), 0, cause, ARRAYSIZE(cause), NULL);
    StringCchPrintfW(message, LONGEST, L"Windows will not start %ls.\n\n%ls\n%ls", python, cause,
                     UNPACK_AGAIN);
    return fail(message);
  }
  AllowSetForegroundWindow(child.dwProcessId);
  DWORD code = 0;
  WaitForSingleObject(child.hProcess, INFINITE);
  GetExitCodeProcess(child.hProcess, &code);
  ReleaseMutex(running);
  return code ? explain_exit(code, log, log_path) : 0;
}
