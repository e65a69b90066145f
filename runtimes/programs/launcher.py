"""The parent of a program. It does two things that can only be done from inside the program's namespaces.

    python -I -S -c SOURCE CONTROL_FD PORT PROGRAM [ARGUMENT ...]

It opens the turn's loopback port and hands it to the server, so a program with no network still reaches our tools.
And once the program exits, or the server's end of the control socket closes, even by `kill -9`, it ends every
process that the program started.
"""

import ctypes
import os
import signal
import socket
import sys
import threading
from contextlib import suppress
from pathlib import Path

PORT_MARK = "{yaoyao-port}"
NO_PORT = -1
_PR_SET_CHILD_SUBREAPER = 36


def main() -> None:
    control, port, command = socket.socket(fileno=int(sys.argv[1])), int(sys.argv[2]), sys.argv[3:]
    control.set_inheritable(False)
    if port != NO_PORT:
        port = hand_over_port(control, port)
    if sys.platform == "linux":
        # A daemon then becomes our child, where it would have become init's.
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1)
    variables = {name: text.replace(PORT_MARK, str(port)) for name, text in os.environ.items()}
    try:
        # Python ignores these two signals, and the program would inherit that.
        program = os.posix_spawn(
            command[0], command, variables, setpgroup=0, setsigdef=[signal.SIGPIPE, signal.SIGXFSZ]
        )
    except OSError as error:
        sys.exit(f"{command[0]} cannot be run: {error.strerror}")
    os.closerange(0, 3)
    threading.Thread(target=end_with_server, args=[control, program], daemon=True).start()

    while (ended := os.wait())[0] != program:
        pass
    end_the_rest(program)
    code = os.waitstatus_to_exitcode(ended[1])
    os._exit(code if code >= 0 else 128 - code)


def hand_over_port(control: socket.socket, preferred: int) -> int:
    try:
        listener = socket.create_server(("127.0.0.1", preferred))
    except OSError:
        listener = socket.create_server(("127.0.0.1", 0))
    with listener:
        socket.send_fds(control, [b"!"], [listener.fileno()])
        return int(listener.getsockname()[1])


def end_with_server(control: socket.socket, program: int) -> None:
    with suppress(OSError):
        control.recv(1)
    os.kill(program, signal.SIGKILL)


def end_the_rest(program: int) -> None:
    with suppress(OSError):
        os.killpg(program, signal.SIGKILL)
    with suppress(OSError):
        while orphans := Path(f"/proc/self/task/{os.getpid()}/children").read_text().split():
            for pid in map(int, orphans):
                os.kill(pid, signal.SIGKILL)
                os.waitpid(pid, 0)


if __name__ == "__main__":
    main()
