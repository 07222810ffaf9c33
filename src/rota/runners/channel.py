"""Messages over a socket between a node, its guardian and its workers."""

import socket
import struct

_HEADER = struct.Struct("!I")
_READ = 256 * 1024


class Channel:
    """Frames of bytes. On a socket that does not block, what cannot be sent yet is kept."""

    def __init__(self, line: socket.socket, limit: int = 2**32) -> None:
        self.line = line
        self._limit = limit
        self._in, self.unsent = bytearray(), bytearray()
        self.ended = self._more = False
        self.sent = 0  # bytes, in all

    def fileno(self) -> int:
        return self.line.fileno()

    def send(self, *frames: bytes) -> None:
        for frame in frames:
            self.unsent += _HEADER.pack(len(frame))
            self.unsent += frame
        self.flush()

    def flush(self) -> None:
        try:
            while self.unsent:
                count = self.line.send(self.unsent, getattr(socket, "MSG_NOSIGNAL", 0))
                del self.unsent[:count]
                self.sent += count
        except BlockingIOError:
            pass
        except OSError:
            self.unsent.clear()  # the reading side will find that the peer has gone

    def receive(self) -> list[bytes]:
        """The frames that one read completes."""
        try:
            data = self.line.recv(_READ)
        except BlockingIOError:
            self._more = False
            return []
        except OSError:
            data = b""
        self.ended, self._more = self.ended or not data, len(data) == _READ
        self._in += data
        frames, at = [], 0
        while at + _HEADER.size <= len(self._in):
            size = _HEADER.unpack_from(self._in, at)[0]
            self.ended |= size > self._limit
            if at + _HEADER.size + size > len(self._in):
                break
            at += _HEADER.size + size
            frames.append(bytes(self._in[at - size : at]))
        del self._in[:at]
        return frames

    def receive_all(self) -> list[bytes]:
        """Every frame that has arrived, on a socket that does not block."""
        frames = self.receive()
        while self._more and not self.ended:
            frames += self.receive()
        return frames
