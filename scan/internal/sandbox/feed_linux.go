package sandbox

import (
	"errors"
	"io"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// source is a descriptor that does not block, and that the Go runtime polls.
type source interface {
	syscall.Conn
	io.Closer
}

// feed reads a source of events in the background, and on demand.
type feed struct {
	source source
	raw    syscall.RawConn

	mu     sync.Mutex
	buffer []byte
	handle func(data []byte)
}

// newFeed calls handle with each read, one at a time, until the source ends or is closed.
func newFeed(source source, size int, handle func(data []byte)) (*feed, error) {
	raw, err := source.SyscallConn()
	if err != nil {
		return nil, err
	}
	f := &feed{source: source, raw: raw, buffer: make([]byte, size), handle: handle}
	go func() {
		defer source.Close()
		for ended := false; !ended; {
			if raw.Read(func(fd uintptr) bool {
				var count int
				count, ended = f.read(fd)
				return count > 0 || ended
			}) != nil {
				return
			}
			// Waking for each event would cost more than the event.
			time.Sleep(time.Millisecond)
		}
	}()
	return f, nil
}

// drain handles all that was written before the call.
func (f *feed) drain() {
	_ = f.raw.Control(func(fd uintptr) { f.read(fd) }) // A source that has ended was read to its end.
}

func (f *feed) read(fd uintptr) (count int, ended bool) {
	// This is more than a source can hold, and still ends under a flood.
	const batch = 4096
	f.mu.Lock()
	defer f.mu.Unlock()
	for ; count < batch; count++ {
		size, err := unix.Read(int(fd), f.buffer)
		if errors.Is(err, unix.EAGAIN) {
			break
		}
		if size <= 0 {
			return count, true
		}
		f.handle(f.buffer[:size])
	}
	return count, false
}
