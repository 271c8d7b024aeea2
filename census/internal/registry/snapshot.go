package registry

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"
)

const (
	// maxRow is far above the longest row seen, which has 58 KB.
	maxRow = 16 << 20
	// batchBytes of rows go to a goroutine at a time.
	batchBytes = 256 << 10
)

// SnapshotError says that a file is no readable snapshot.
type SnapshotError struct {
	Path string
	Err  error
}

func (e *SnapshotError) Error() string { return fmt.Sprintf("snapshot %s: %v", e.Path, e.Err) }
func (e *SnapshotError) Unwrap() error { return e.Err }

// Row is one line of a snapshot.
type Row struct {
	// Line counts from 1.
	Line int
	// JSON is valid, and has no line break.
	JSON string
}

// Open returns the text of a snapshot, which may be gzip or plain.
func Open(path string) (io.ReadCloser, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, &SnapshotError{path, errors.Unwrap(err)}
	}
	buffered := bufio.NewReaderSize(file, 64<<10)
	var text io.Reader = buffered
	if magic, _ := buffered.Peek(2); bytes.Equal(magic, []byte{0x1f, 0x8b}) {
		if text, err = gzip.NewReader(buffered); err != nil {
			return nil, &SnapshotError{path, errors.Join(err, file.Close())}
		}
	}
	return struct {
		io.Reader
		io.Closer
	}{text, file}, nil
}

// batch is a run of rows and what became of them.
type batch[T any] struct {
	rows   []Row
	values []T
	err    error
	done   chan struct{}
}

// Walk streams a snapshot in bounded memory. It calls convert on each row, from
// several goroutines, and then visit on each value, from one and in the file's order.
func Walk[T any](ctx context.Context, path string, convert func(Row) T, visit func(T) error) error {
	text, err := Open(path)
	if err != nil {
		return err
	}
	defer text.Close()
	group, ctx := errgroup.WithContext(ctx)
	ordered := make(chan *batch[T], 2*runtime.GOMAXPROCS(0))
	group.Go(func() error {
		defer close(ordered)
		err := split(text, func(rows []Row) bool {
			b := &batch[T]{rows: rows, done: make(chan struct{})}
			select {
			case ordered <- b:
				go b.convert(path, convert)
				return true
			case <-ctx.Done():
				return false
			}
		})
		if err != nil {
			return &SnapshotError{path, err}
		}
		return ctx.Err()
	})
	group.Go(func() error {
		for b := range ordered {
			if <-b.done; b.err != nil {
				return b.err
			}
			for _, value := range b.values {
				if err := visit(value); err != nil {
					return err
				}
			}
		}
		return nil
	})
	return group.Wait()
}

func (b *batch[T]) convert(path string, convert func(Row) T) {
	defer close(b.done)
	b.values = make([]T, len(b.rows))
	for i, row := range b.rows {
		if !validJSON(row.JSON) {
			b.err = &SnapshotError{path, fmt.Errorf("line %d is not JSON: %s", row.Line, whyNotJSON(row.JSON))}
			return
		}
		b.values[i] = convert(row)
	}
}

func whyNotJSON(line string) string {
	switch {
	case strings.HasPrefix(line, "PK\x03\x04"):
		return "the file is a zip archive: unpack it first"
	case strings.Contains(line, "\x00"):
		return "the file is UTF-16 or binary: save it as UTF-8"
	case strings.Contains(line, "\r"):
		return "the lines end in a bare CR: save the file with LF or CRLF"
	}
	return "a snapshot has one whole registry list element a line"
}

// split hands the lines of text that are not blank to emit, in batches, until that returns false.
func split(text io.Reader, emit func([]Row) bool) error {
	lines := bufio.NewScanner(text)
	lines.Buffer(make([]byte, 128<<10), maxRow)
	var rows []Row
	line, size := 0, 0
	for lines.Scan() && lines.Err() == nil {
		line++
		row := strings.TrimSpace(strings.TrimPrefix(lines.Text(), "\ufeff"))
		if row == "" {
			continue
		}
		rows, size = append(rows, Row{line, row}), size+len(row)
		if size >= batchBytes {
			if !emit(rows) {
				return nil
			}
			rows, size = nil, 0
		}
	}
	switch err := lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return fmt.Errorf("line %d is longer than %d MiB", line+1, maxRow>>20)
	case errors.Is(err, io.ErrUnexpectedEOF):
		return fmt.Errorf("the file is cut off after line %d", line)
	case err != nil:
		return err
	}
	emit(rows)
	return nil
}

// validJSON also refuses nesting so deep that the validator, which recurses, could use up the stack.
func validJSON(text string) bool {
	const maxBrackets = 1 << 20
	if len(text) > maxBrackets && strings.Count(text, "[")+strings.Count(text, "{") > maxBrackets {
		return false
	}
	return gjson.Valid(text)
}
