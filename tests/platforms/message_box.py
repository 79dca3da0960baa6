"""Run on Windows: waits for the launcher's message box, prints its text, and closes it."""

import ctypes
import sys
import time

DIALOG, TEXT_ID, WM_CLOSE = "#32770", 0xFFFF, 0x10

user32, text = ctypes.WinDLL("user32"), ctypes.create_unicode_buffer(4096)
while True:
    box = user32.FindWindowW(DIALOG, "glitchwatch cannot run")
    if user32.IsWindowVisible(box):
        break
    time.sleep(0.05)
user32.GetDlgItemTextW(box, TEXT_ID, text, len(text))
sys.stdout.buffer.write(text.value.encode())
user32.PostMessageW(box, WM_CLOSE, 0, 0)
