package remote

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"mcpcensus/scan/internal/capability"
	"mcpcensus/scan/internal/definition"
	"mcpcensus/scan/internal/exercise"
	"mcpcensus/scan/internal/mcpclient"
	"mcpcensus/scan/result"
)

// exerciseTimeout bounds all the calls to one server.
const exerciseTimeout = 5 * time.Minute

// probe makes the requests that need a scope. A remote server holds real data,
// so a tool that declares an effect is not called, and counts against the coverage.
func (c *collector) probe(ctx context.Context, session *mcpclient.Session, listing result.Listing) *result.Exercise {
	effectful := map[string]bool{}
	for _, tool := range listing.Tools {
		effectful[tool.Name] = effectful[tool.Name] || hasEffects(tool)
	}
	listing.Tools = slices.DeleteFunc(slices.Clone(listing.Tools), func(tool result.Definition) bool { return effectful[tool.Name] })
	runner := exercise.New(exercise.Plan{Server: session, Listing: listing, CallTimeout: c.spec.CallTimeout})
	callsCtx, cancel := context.WithTimeout(ctx, exerciseTimeout)
	defer cancel()
	runner.Run(callsCtx)
	session.Craft(ctx)
	record := runner.Record()
	record.Tools = len(effectful)
	return record
}

// hasEffects believes any sign of an effect, even against a readOnlyHint.
func hasEffects(tool result.Definition) bool {
	const effects = capability.Mutates | capability.Destroys | capability.Sends | capability.WritesFiles |
		capability.Executes | capability.RunsAnyCode | capability.RunsAnyQuery
	annotations := gjson.GetBytes(tool.Raw, "annotations")
	readOnly := annotations.Get("readOnlyHint").Type
	// Some SDKs write destructiveHint's default of true on every tool; it means nothing beside readOnlyHint.
	return capability.Declared(tool).Has(effects) && !isSum(tool) || readOnly == gjson.False ||
		readOnly != gjson.True && (annotations.Get("destructiveHint").Type == gjson.True || namesAnAct(tool.Name))
}

// isSum tells the "add" of arithmetic from that of storage, by its name, its text and its parameters together.
func isSum(tool result.Definition) bool {
	const words = "add adds two 2 number numbers integer integers together a b and return returns the their of sum result"
	said := definition.AppendWords(nil, tool.Name+" "+gjson.GetBytes(tool.Raw, "description").Str)
	types := gjson.GetBytes(tool.Raw, "inputSchema.properties|@values|#.type").Array()
	return len(types) == 2 && !slices.ContainsFunc(types, func(t gjson.Result) bool { return t.Str != "number" && t.Str != "integer" }) &&
		!slices.ContainsFunc(said, func(word string) bool { return !slices.Contains(strings.Fields(words), word) })
}

// namesAnAct errs further to the safe side than the capability rules may, which must not accuse on a name alone.
func namesAnAct(name string) bool {
	const acts = "run exec execute eval shell invoke call trigger start stop restart reboot shutdown kill terminate cancel reset " +
		"deploy apply sync migrate rollback restore install approve reject revoke rotate grant submit book order buy sell pay " +
		"charge refund transfer purge wipe flush clear drop close merge push ban block enable disable logout"
	words := definition.AppendWords(nil, name)
	reads := len(words) > 0 && slices.Contains([]string{"get", "list", "read", "search", "find"}, words[0])
	return !reads && slices.ContainsFunc(strings.Fields(acts), func(act string) bool { return slices.Contains(words, act) })
}
