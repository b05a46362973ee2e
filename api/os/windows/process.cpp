#include "api/os/process.h"

#include <fcntl.h>
#include <io.h>
#include <unistd.h>
#include <windows.h>
// It needs what windows.h declares.
#include <shellapi.h>

#include <csignal>
#include <filesystem>

namespace pl {

std::vector<std::string> start_process(int /*argc*/, char** /*argv*/) {
  // In text mode, byte 10 would gain a 13 before it, and byte 26 would end the input.
  for (const int descriptor : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) _setmode(descriptor, _O_BINARY);
  SetConsoleOutputCP(CP_UTF8);
  // The progress bar wipes its line with an escape sequence.
  HANDLE console = GetStdHandle(STD_ERROR_HANDLE);
  if (DWORD mode = 0; GetConsoleMode(console, &mode) != FALSE)
    SetConsoleMode(console, mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);

  // `argv` has lost every character that the system's code page lacks.
  int count = 0;
  wchar_t** words = CommandLineToArgvW(GetCommandLineW(), &count);
  std::vector<std::string> arguments;
  for (int i = 0; i < count; ++i) arguments.push_back(std::filesystem::path(words[i]).string());
  LocalFree(words);
  return arguments;
}

// The C runtime puts back the default action before it calls the handler.
void catch_stop_signals(void (*handler)(int)) {
  for (const int signal : {SIGINT, SIGTERM, SIGBREAK}) std::signal(signal, handler);
}

std::optional<int> terminal_columns() {
  CONSOLE_SCREEN_BUFFER_INFO screen = {};
  if (GetConsoleScreenBufferInfo(GetStdHandle(STD_ERROR_HANDLE), &screen) == FALSE) return std::nullopt;
  return screen.srWindow.Right - screen.srWindow.Left + 1;
}

}  // namespace pl
