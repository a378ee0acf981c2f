/* Starts a command, and closes its console window as Windows would: the close event runs on a new
 * thread, and the process is killed when the handlers return, or after five seconds.
 *
 * It exits with 0 only if the command has ended by itself, with 0. */
#include <windows.h>

int main(int argc, char **argv) {
    STARTUPINFOA startup = {.cb = sizeof startup};
    PROCESS_INFORMATION child;
    SECURITY_ATTRIBUTES inherited = {.nLength = sizeof inherited, .bInheritHandle = TRUE};
    HANDLE output;
    if (argc != 2 || !CreatePipe(&output, &startup.hStdOutput, &inherited, 0)) return 2;
    startup.dwFlags = STARTF_USESTDHANDLES;
    startup.hStdError = GetStdHandle(STD_ERROR_HANDLE);
    if (!CreateProcessA(NULL, argv[1], NULL, NULL, TRUE, 0, NULL, NULL, &startup, &child)) return 2;
    CloseHandle(startup.hStdOutput);

    /* Its first output says that it is ready. */
    char first;
    DWORD len;
    if (!ReadFile(output, &first, 1, &len, NULL)) return 2;

    void *deliver = GetProcAddress(GetModuleHandleA("kernelbase"), "CtrlRoutine");
    HANDLE handlers = CreateRemoteThread(child.hProcess, NULL, 0, deliver, (void *)CTRL_CLOSE_EVENT, 0, NULL);

    /* The thread's code is 1 if the handlers have returned, and the process's own if that ended first. */
    DWORD code = 1;
    WaitForSingleObject(handlers, 5000);
    GetExitCodeThread(handlers, &code);
    if (code != 0) TerminateProcess(child.hProcess, 1);
    return code != 0;
}
