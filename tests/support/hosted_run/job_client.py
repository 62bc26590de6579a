"""A stand-in for ``python -P -m clozeit.steps ...`` that submits the job to the socket ``argv[1]``.

It imports only built-in modules, because json and socket would triple the time of each of its many starts.
"""

import _socket
import marshal
import posix
import sys

if __name__ == "__main__":
    arguments = sys.argv[sys.argv.index("clozeit.steps") + 1 :]
    if len(arguments) > 1:  # otherwise this is a worker, which no job will use
        environment = {name.decode(): value.decode() for name, value in posix.environ.items()}
        connection = _socket.socket(_socket.AF_UNIX)
        connection.connect(sys.argv[1])
        connection.sendall(marshal.dumps([arguments, environment]))
        sys.exit(connection.recv(1)[0])
