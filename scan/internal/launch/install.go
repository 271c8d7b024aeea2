package launch

import "strings"

// installer reads pip install, npm install and their kin, which a command string may run before its server.
func (l *Launch) installer(name string, args []Word) {
	if rest, ok := after(args, "-m"); ok && name == "python" && len(rest) > 0 {
		name, args = rest[0].Text, rest[1:]
	}
	if name == "uv" {
		args, _ = after(args, "pip tool")
	}
	source := pythonSource
	takesValue := valued(uvValued + " -r --requirement -e --editable -t --target --prefix --root --proxy --timeout --retries --cert --only-binary --no-binary")
	if in(name, "npm pnpm yarn bun") {
		source, takesValue = npmSource, npmTakesValue
	} else if !in(name, "pip pip3 pipx uv") {
		return
	}
	options, rest := readOptions(args, takesValue)
	rest, installs := after(rest, "install i add")
	var packages []Source
	for installs && len(rest) > 0 && len(packages) <= maxParts {
		var more []option
		more, rest = readOptions(rest, takesValue)
		if options = append(options, more...); len(rest) > 0 {
			packages, rest = append(packages, source(rest[0])), rest[1:]
		}
	}
	if installs {
		l.indexes(options)
		l.extra(packages)
	}
}

// indexes records where a package manager's flags tell it to fetch from.
func (l *Launch) indexes(options []option) {
	for _, o := range options {
		if strings.HasSuffix(o.name, ":registry") || in(o.name, "--registry -i --index --index-url --default-index --extra-index-url -f --find-links --pip-args") {
			l.Indexes = append(l.Indexes, o.value)
		}
	}
}

// IsIndexVariable reports whether a variable tells a package manager where to fetch from.
func IsIndexVariable(name string) bool {
	name = strings.ToUpper(name)
	return strings.HasPrefix(name, "NPM_CONFIG_@") && strings.HasSuffix(name, ":REGISTRY") ||
		in(name, "NPM_CONFIG_REGISTRY PNPM_CONFIG_REGISTRY BUN_CONFIG_REGISTRY YARN_REGISTRY YARN_NPM_REGISTRY_SERVER COREPACK_NPM_REGISTRY GOPROXY"+
			" PIP_INDEX_URL PIP_EXTRA_INDEX_URL PIP_FIND_LINKS UV_INDEX UV_INDEX_URL UV_DEFAULT_INDEX UV_EXTRA_INDEX_URL UV_FIND_LINKS")
}
