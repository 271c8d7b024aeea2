package scan

import (
	"context"
	"fmt"
	"runtime/debug"
)

// Abandonable runs work that cannot be told to stop, such as a parser or a read from a pipe, and
// returns as soon as ctx ends. The work then goes on unheard, so it must own all that it writes to.
func Abandonable[T any](ctx context.Context, work func() T) (value T, err error) {
	done, failed := make(chan T, 1), make(chan any, 1)
	go func() {
		defer func() {
			if p := recover(); p != nil {
				failed <- fmt.Sprintf("%v\n%s", p, debug.Stack())
			}
		}()
		done <- work()
	}()
	select {
	case value = <-done:
		return value, nil
	case p := <-failed:
		// The caller's own handler decides what a fault means.
		panic(p)
	case <-ctx.Done():
		return value, ctx.Err()
	}
}
