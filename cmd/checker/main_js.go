package main

import (
	"syscall/js"

	"mcpcensus/scan/configcheck"
)

// main offers checkConfig(name, bytes, client, os) and clientNames to the worker's script, and stays to serve them.
func main() {
	js.Global().Set("checkConfig", js.FuncOf(func(_ js.Value, args []js.Value) any {
		data := make([]byte, args[1].Length())
		js.CopyBytesToGo(data, args[1])
		return check(args[0].String(), data, configcheck.Options{Client: args[2].String(), OS: args[3].String()})
	}))
	var names []any
	for _, name := range configcheck.Clients() {
		names = append(names, name)
	}
	js.Global().Set("clientNames", names)
	select {}
}
