package console

import (
	"bytes"
	"fmt"
	"maps"
	"mime"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/tidwall/gjson"
)

// described is the OpenAPI file as it is served, and a way to hold a JSON text to the schema at a pointer into it.
var described = sync.OnceValues(func() (gjson.Result, func(pointer, text string) error) {
	source, err := description()
	document, parseErr := jsonschema.UnmarshalJSON(bytes.NewReader(source))
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	if err != nil || parseErr != nil || compiler.AddResource("urn:api", document) != nil {
		panic(fmt.Sprint("the OpenAPI file is not valid: ", err, parseErr))
	}
	var mu sync.Mutex
	return gjson.ParseBytes(source), func(pointer, text string) error {
		mu.Lock()
		defer mu.Unlock()
		schema, err := compiler.Compile("urn:api" + strings.NewReplacer("{", "%7B", "}", "%7D").Replace(pointer))
		if err != nil {
			return err
		}
		value, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
		if err != nil {
			return err
		}
		return schema.Validate(value)
	}
})

// operationOf returns the operation that a request falls under, and the pointer to it.
func operationOf(request *http.Request) (operation gjson.Result, pointer string) {
	document, _ := described()
	method := strings.ToLower(request.Method)
	for path, item := range document.Get("paths").Map() {
		if regexp.MustCompile("^" + regexp.MustCompile(`\{\w+\}`).ReplaceAllString(path, "[^/]+") + "$").MatchString(request.URL.Path) {
			return item.Get(method), "#/paths/" + strings.ReplaceAll(path, "/", "~1") + "/" + method
		}
	}
	return operation, ""
}

// checkDescribed fails the test if the OpenAPI file does not describe a reply, or a request that was accepted.
func checkDescribed(t *testing.T, request *http.Request, body string, r response) {
	t.Helper()
	document, validate := described()
	operation, pointer := operationOf(request)
	check := func(pointer, text string) {
		t.Helper()
		if err := validate(pointer, text); err != nil {
			t.Errorf("%s %s: %v", request.Method, request.URL.Path, err)
		}
	}
	switch isAPI := strings.HasPrefix(request.URL.Path, "/api/"); {
	case isAPI && !operation.Exists():
		check("#/components/schemas/Error", r.body)
		return
	case !isAPI && (!operation.Exists() || r.status != http.StatusOK):
		return
	case body != "" && r.status < 300:
		check(pointer+"/requestBody/content/application~1json/schema", body)
	}
	status := strconv.Itoa(r.status)
	if !operation.Get("responses."+status).Exists() && slices.Contains([]int{401, 403, 413, 429, 500}, r.status) {
		status = "default"
	}
	reply, pointer := operation.Get("responses."+status), pointer+"/responses/"+status
	if reference := reply.Get("$ref").Str; reference != "" {
		reply, pointer = document.Get(strings.ReplaceAll(reference[2:], "/", ".")), reference
	}
	mediaType, _, _ := mime.ParseMediaType(r.header.Get("Content-Type"))
	if !reply.Get("content").Map()[mediaType].Exists() {
		t.Errorf("%s %s: status %d with %s is not described", request.Method, request.URL.Path, r.status, mediaType)
	} else if mediaType == "application/json" {
		check(pointer+"/content/application~1json/schema", r.body)
	}
	for name := range reply.Get("headers").Map() {
		if r.header.Get(name) == "" {
			t.Errorf("%s %s: no %s header", request.Method, request.URL.Path, name)
		}
	}
}

func TestDescriptionHasEveryRouteAndNoOther(t *testing.T) {
	document, validate := described()
	want := []string{"GET /badges/{id}.svg"}
	for _, r := range (&Console{}).apiRoutes() {
		want = append(want, r.method+" "+r.path)
	}
	var got []string
	for path, item := range document.Get("paths").Map() {
		for method := range maps.Keys(item.Map()) {
			got = append(got, strings.ToUpper(method)+" "+path)
		}
	}
	slices.Sort(got)
	if slices.Sort(want); !slices.Equal(got, want) {
		t.Errorf("described:\n%v\nserved:\n%v", got, want)
	}
	if validate("#/components/schemas/Result", `{"format":"one"}`) == nil || validate("#/components/schemas/Scan", `{"id":"a"}`) == nil {
		t.Error("the schemas take anything")
	}
}
