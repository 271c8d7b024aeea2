package configcheck

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"

	"mcpcensus/scan/internal/secret"
	"mcpcensus/scan/result"
)

func TestAnyCommandLineIsJudgedAndHidesItsToken(t *testing.T) {
	pieces := append(strings.Fields(`npx uvx uv run docker exec sh cmd pwsh env sudo curl deno go -c /c -p -e -v -u -S -enc -- - = : @ / \ " ' \" \n `+
		`$( ) ${ } :- { [ ] , | & ; > # ~ a 1 C: :// https:// git+ npm: --from --with --mount token Bearer mcp-remote $env: -----BEGIN é`), "", " ", " ", "\n", " "+fakeToken+" ")
	random := rand.New(rand.NewPCG(1, 2))
	word := func() (text string) {
		for range 1 + random.IntN(2)*random.IntN(8) {
			text += pieces[random.IntN(len(pieces))]
		}
		return text
	}
	for range 1000 {
		entry, _ := json.Marshal(map[string]any{
			"command": pieces[random.IntN(12)] + strings.Repeat(" "+word(), random.IntN(2)), "args": []string{word(), word(), word(), word()},
			"url": word(), "env": map[string]string{"KEY": word(), "DIR": word()},
		})
		if masked, _ := secret.Mask(string(entry)); !json.Valid([]byte(masked)) {
			t.Fatalf("masking broke %s", entry)
		}
		report := check(t, `{"mcpServers":{"s":`+string(entry)+`}}`, Options{OnDisk: true})
		all, _ := json.Marshal(report)
		if strings.Contains(strings.ToLower(string(all)), "fakefake") || strings.Contains(string(all), `"outcome":"`+string(result.Errored)) {
			t.Fatalf("%s: got %s", entry, all)
		}
	}
}
