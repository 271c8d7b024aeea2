package trace

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"net/netip"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"
)

// fields encodes pairs of a field's number and an int or a string.
func fields(pairs ...any) string {
	var data []byte
	for i := 0; i < len(pairs); i += 2 {
		switch number := protowire.Number(pairs[i].(int)); value := pairs[i+1].(type) {
		case int:
			data = protowire.AppendVarint(protowire.AppendTag(data, number, protowire.VarintType), uint64(value))
		case string:
			data = protowire.AppendString(protowire.AppendTag(data, number, protowire.BytesType), value)
		}
	}
	return string(data)
}

func packet(kind uint16, body string) []byte {
	return append(binary.LittleEndian.AppendUint16([]byte{8, 0}, kind), "\x05\x00\x00\x00"+body...)
}

var packets = []struct {
	packet []byte
	want   Call
}{
	{packet(messageClone, fields(1, fields(4, 7), 3, 9, 4, 9)), Call{Kind: Fork, PID: 7, Child: 9}},
	{packet(messageClone, fields(1, fields(4, 7), 3, 9, 4, 7)), Call{PID: 7}},
	{packet(messageExec, fields(2, "/bin/ls", 3, "ls", 3, "-l")), Call{Kind: Exec, Path: "/bin/ls", Args: []string{"ls", "-l"}}},
	{packet(messageExecCall, ""), Call{Kind: ExecNamed}},
	{packet(messageRaw, fields(4, int(native().execs[0]))), Call{Kind: ExecTried}},
	{packet(messageRaw, fields(2, fields(2, 11), 4, 435)), Call{Kind: ForkRefused}},
	{packet(messageOpen, fields(1, fields(8, "/app"), 6, "../a")), Call{Kind: Open, Path: "/a", Reads: true}},
	{packet(messageOpen, fields(2, fields(2, 2), 5, "/tmp", 6, "b", 7, 1)), Call{Kind: Open, Path: "/tmp/b", Writes: true, Failed: true}},
	{packet(messageOpen, fields(6, "/tmp/", 7, int(native().directoryFlag))), Call{Kind: Open, Path: "/tmp"}},
	{packet(messageMap, fields(5, "/a")), Call{Kind: Map, Path: "/a"}},
	{packet(messageConnect, fields(6, "\x02\x00\x00\x50\x7f\x00\x00\x01")), Call{Kind: Connect, Address: netip.MustParseAddrPort("127.0.0.1:80")}},
	{packet(messageConnect, fields(6, "\x0a\x00\x00\x50"+strings.Repeat("\x00", 19)+"\x01")), Call{Kind: Connect, Address: netip.MustParseAddrPort("[::1]:80")}},
	{packet(messageConnect, fields(6, "\x01\x00/run/socket")), Call{}},
}

func TestPacket(t *testing.T) {
	for _, test := range packets {
		if got, dropped, err := Packet(test.packet); err != nil || dropped != 5 || !reflect.DeepEqual(got, test.want) {
			t.Errorf("got %+v, %d, %v; want %+v", got, dropped, err, test.want)
		}
	}
	for _, bad := range [][]byte{nil, []byte("\xff\xff\x07\x00\x00\x00\x00\x00"), packet(messageOpen, "\x32\x09cut")} {
		if _, _, err := Packet(bad); err == nil {
			t.Errorf("%q was accepted", bad)
		}
	}
	if session := Session("/socket"); !json.Valid(session) || !strings.Contains(string(session), `"endpoint":"/socket"`) {
		t.Errorf("the session is %s", session)
	}
}

// inHex writes what is between « and » as strace's -xx does.
func inHex(line string) string {
	return regexp.MustCompile(`(?s)«.*?»`).ReplaceAllStringFunc(line, func(text string) string {
		return strings.ReplaceAll(fmt.Sprintf(" % x", strings.Trim(text, "«»")), " ", `\x`)
	})
}

var lines = []struct {
	line string
	want Call
}{
	{`7  openat(AT_FDCWD<«/app»>, "«link»", O_RDONLY) = 3<«/home/a") = 0»>`, Call{Kind: Open, PID: 7, Path: `/home/a") = 0`, Reads: true}},
	{`7  openat(3<«/tmp»>, "«b»", O_WRONLY|O_CREAT, 0666 <unfinished ...>`, Call{}},
	{`8  execve("«/bin/ls»", ["«ls»", "«-l»"], 0x7f /* 3 vars */) = 0`, Call{Kind: Exec, PID: 8, Path: "/bin/ls", Args: []string{"ls", "-l"}}},
	{`7  <... openat resumed>) = -1 EACCES (Permission denied)`, Call{Kind: Open, PID: 7, Path: "/tmp/b", Writes: true, Failed: true}},
	{`8  execve("«/x»", ["«x»"], 0x7f /* 3 vars */) = -1 ENOENT (No such file or directory)`, Call{PID: 8}},
	{`9  execve("«/x»", ["«x»"], 0x7f /* 3 vars */ <pid changed to 8 ...>`, Call{Kind: Exec, PID: 9, Path: "/x", Args: []string{"x"}}},
	{`8  clone(child_stack=NULL, flags=SIGCHLD) = -1 EAGAIN (Resource temporarily unavailable)`, Call{Kind: ForkRefused, PID: 8}},
	{
		`8  connect(3<socket:[1]>, {sa_family=AF_INET, sin_port=htons(80), sin_addr=inet_addr("«127.0.0.1»")}, 16) = 0`,
		Call{Kind: Connect, PID: 8, Address: netip.MustParseAddrPort("127.0.0.1:80")},
	},
	{`strace: a message`, Call{}},
}

func TestStrace(t *testing.T) {
	var parser Strace
	for _, test := range lines {
		if got := parser.Line(inHex(test.line)); !reflect.DeepEqual(got, test.want) {
			t.Errorf("%s: got %+v", test.line, got)
		}
	}
}

func FuzzPacket(f *testing.F) {
	for _, test := range packets {
		f.Add(test.packet)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if call, _, err := Packet(data); err != nil && call.Kind != 0 {
			t.Errorf("a bad packet gave %+v", call)
		}
	})
}

func FuzzStrace(f *testing.F) {
	for _, test := range lines {
		f.Add(inHex(test.line))
	}
	f.Fuzz(func(t *testing.T, text string) {
		var parser Strace
		for line := range strings.SplitSeq(text, "\n") {
			if call := parser.Line(line); call.Kind == Connect && !call.Address.IsValid() {
				t.Errorf("got %+v", call)
			}
		}
	})
}
