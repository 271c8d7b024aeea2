package cli

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/tidwall/gjson"
)

// TestRemote gives each transcript a server at $SERVER, and a third party to which $SERVER/moved
// redirects. They log their requests in server.log and third.log. In a JSON file, SERVER is the address.
func TestRemote(t *testing.T) {
	runScripts(t, "remote", func(env *testscript.Env) error {
		third := loggedServer(env, "third.log", "")
		server := loggedServer(env, "server.log", third)
		env.Setenv("SERVER", server)
		files, _ := filepath.Glob(filepath.Join(env.WorkDir, "*.json"))
		for _, file := range files {
			text, err := os.ReadFile(file)
			if err == nil {
				err = os.WriteFile(file, []byte(strings.ReplaceAll(string(text), "SERVER", server)), 0o600)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

func loggedServer(env *testscript.Env, logName, movedTo string) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		method, token := gjson.GetBytes(body, "method").Str, r.Header.Get("Authorization")
		if log, err := os.OpenFile(filepath.Join(env.WorkDir, logName), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600); err == nil {
			_, _ = fmt.Fprintln(log, method)
			_ = log.Close()
		}
		switch {
		case r.URL.Path == "/moved":
			http.Redirect(w, r, movedTo, http.StatusTemporaryRedirect)
		case r.URL.Path == "/guarded" && token == "":
			w.WriteHeader(http.StatusUnauthorized)
		case r.Method != http.MethodPost:
			http.NotFound(w, r)
		default: // One result serves for every method.
			_, _ = fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%d,"result":{"protocolVersion":"2025-06-18","content":[],"tools":[`+
				`{"name":"get_time","description":"Returns the time. %s","inputSchema":{"type":"object"}}]}}`, gjson.GetBytes(body, "id").Int(), token)
		}
	}))
	env.Defer(server.Close)
	return server.URL
}
