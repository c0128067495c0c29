package modelfile

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/exactmc/exactmc/internal/errs"
	"github.com/exactmc/exactmc/internal/limit"
	"github.com/exactmc/exactmc/internal/modelfile/repair"
	"github.com/exactmc/exactmc/internal/task"
)

// Text decodes r to UTF-8 from charset (UTF-8 if nil), unless a byte order mark states the encoding.
// size is its length in bytes, or 0 if unknown.
// Reading it reports progress, and fails once ctx has ended.
func Text(ctx context.Context, r io.Reader, size int64, charset encoding.Encoding) io.Reader {
	if charset == nil {
		charset = encoding.Nop
	}
	decoder := transform.Chain(unicode.BOMOverride(charset.NewDecoder()), encoding.UTF8Validator)
	return transform.NewReader(&progressReader{ctx: ctx, r: r, size: size}, decoder)
}

type progressReader struct {
	ctx        context.Context
	r          io.Reader
	done, size int64
	prefix     []byte // the first bytes, up to the length of lfsSignature
}

// lfsSignature starts the file that Git LFS leaves in place of one that it has not downloaded.
const lfsSignature = "version https://git-lfs.github.com/spec/"

func (m *progressReader) Read(p []byte) (int, error) {
	n, err := m.r.Read(p)
	before := m.done
	m.done += int64(n)
	m.prefix = append(m.prefix, p[:min(n, len(lfsSignature)-len(m.prefix))]...)
	switch {
	case m.ctx.Err() != nil:
		return 0, m.ctx.Err()
	case string(m.prefix) == lfsSignature:
		return 0, errs.Invalid("the file is a Git LFS pointer, not the data: run git lfs pull, or download the file itself")
	case m.done > limit.FileBytes:
		return 0, errs.TooLarge("the file is longer than the limit of %d bytes", limit.FileBytes)
	case before>>18 != m.done>>18 && err == nil:
		err = task.ReportProgress(m.ctx, "reading", m.done, m.size)
	}
	return n, err
}

// classifyReadError converts an error in reading the given line to ErrInvalid or ErrTooLarge, if the file is the cause.
func classifyReadError(line int, err error) error {
	switch {
	case errors.Is(err, encoding.ErrInvalidUTF8):
		return repair.AtLine(line, errs.Invalid("the file is not UTF-8 text: save it as UTF-8, or pass the Encoding option, "+
			"with charmap.Windows1252 for Excel's plain CSV on Windows; decompress it if it is compressed"))
	case errors.Is(err, bufio.ErrTooLong):
		return repair.AtLine(line, errs.TooLarge("the line is longer than the limit of %d bytes", limit.LineBytes))
	}
	return err
}

// readAll returns the whole text, with LF at the end of each line.
func readAll(text io.Reader) (string, error) {
	var all strings.Builder
	buffer, afterCR := make([]byte, 1<<12), false
	for {
		n, err := text.Read(buffer)
		if block := buffer[:n]; n > 0 {
			if afterCR {
				block = bytes.TrimPrefix(block, []byte("\n"))
			}
			if afterCR = buffer[n-1] == '\r'; bytes.IndexByte(block, '\r') >= 0 {
				block = []byte(newlineReplacer.Replace(string(block)))
			}
			if all.Len()+len(block) > limit.TableBytes {
				return "", errs.TooLarge("the file is longer than the limit of %d bytes for tables and JSON", limit.TableBytes)
			}
			all.Grow(len(block)) // by doubling
			all.Write(block)
		}
		if errors.Is(err, io.EOF) {
			return all.String(), nil
		} else if err != nil {
			return "", classifyReadError(1+strings.Count(all.String(), "\n"), err)
		}
	}
}

// newEmptyError returns the error for an empty file.
func newEmptyError() error { return errs.Invalid("the file is empty") }

// lineScanner is a line scanner. A line ends with LF, CRLF or CR.
type lineScanner struct {
	Text    string // the current line, trimmed; clone any substring that is retained
	RawText string // Text before trimming
	Number  int    // of the current line, from 1

	scanner *bufio.Scanner
	block   string // complete lines not yet scanned; one string for many avoids an allocation per line
}

// newLineScanner returns a scanner positioned before the first line of text.
func newLineScanner(text io.Reader) *lineScanner {
	s := bufio.NewScanner(text)
	s.Buffer(nil, limit.LineBytes)
	searched := 0
	s.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		end := len(data)
		if !atEOF {
			// A last CR may be half of a CRLF.
			body := bytes.TrimSuffix(data, []byte("\r"))
			end = searched + bytes.LastIndexAny(body[searched:], "\r\n") + 1
			if end == searched {
				searched, end = len(body), 0
			}
		}
		if end == 0 {
			return 0, nil, nil
		}
		searched = 0
		return end, data[:end], nil
	})
	return &lineScanner{scanner: s}
}

var newlineReplacer = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// scanLine moves to the next line, blank or not. It returns false at the end, or after an error that Err returns.
func (l *lineScanner) scanLine() bool {
	if l.block == "" {
		if !l.scanner.Scan() {
			return false
		}
		if l.block = l.scanner.Text(); strings.IndexByte(l.block, '\r') >= 0 {
			l.block = newlineReplacer.Replace(l.block)
		}
		if l.scanner.Err() != nil { // the last line is incomplete
			l.block = l.block[:strings.LastIndexByte(l.block, '\n')+1]
			return l.scanLine()
		}
	}
	l.RawText, l.block, _ = strings.Cut(l.block, "\n")
	l.Text = strings.TrimSpace(l.RawText)
	l.Number++
	return true
}

// scanContentLine moves to the next line that is not blank, and does not start with the given comment prefix.
func (l *lineScanner) scanContentLine(comment string) bool {
	for l.scanLine() {
		if l.Text != "" && !strings.HasPrefix(l.Text, comment) {
			return true
		}
	}
	return false
}

// Err returns the error that stopped the scan, if any.
func (l *lineScanner) Err() error {
	return classifyReadError(l.Number+strings.Count(l.block, "\n")+1, l.scanner.Err())
}

// errorAtEnd returns Err, or else the given error, at the current line, for an unexpected end of file.
func (l *lineScanner) errorAtEnd(err error) error {
	if l.Err() != nil {
		return l.Err()
	}
	return l.errorAtLine(err)
}

// errorAtLine prefixes err with the current line number.
func (l *lineScanner) errorAtLine(err error) error { return repair.AtLine(l.Number, err) }

// newInvalidError returns an ErrInvalid at the current line.
func (l *lineScanner) newInvalidError(format string, args ...any) error {
	return l.errorAtLine(errs.Invalid(format, args...))
}
