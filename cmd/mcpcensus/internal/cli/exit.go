package cli

import (
	"errors"
	"fmt"

	"mcpcensus/census"
)

// The exit codes. Where several apply, the order is 5, 2, 3, 1, 4.
const (
	exitOK         = 0
	exitFindings   = 1
	exitBadInput   = 2
	exitDrift      = 3
	exitIncomplete = 4
	exitFault      = 5
)

// exitError gives an error its exit code. With a nil err nothing is printed,
// for when the report on standard output has said it all.
type exitError struct {
	code int
	err  error
}

func (e *exitError) Error() string {
	if e.err == nil {
		return ""
	}
	return e.err.Error()
}

func (e *exitError) Unwrap() error { return e.err }

func badInput(err error) error   { return &exitError{exitBadInput, err} }
func incomplete(err error) error { return &exitError{exitIncomplete, err} }

func interrupted(err error) error { return incomplete(fmt.Errorf("interrupted: %w", err)) }

// errLogged stands for a failure that the log has reported.
var errLogged = errors.New("see the log")

// exitCode takes any error that has no code for our own fault.
func exitCode(err error) int {
	if exit, ok := errors.AsType[*exitError](err); ok {
		return exit.code
	}
	return exitFault
}

// censusError gives an error of package census its exit code.
func censusError(err error) error {
	if _, ok := errors.AsType[census.InputError](err); ok {
		return badInput(err)
	}
	if _, ok := errors.AsType[census.IncompleteError](err); ok {
		return incomplete(err)
	}
	return err
}
