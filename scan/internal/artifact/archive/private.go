package archive

import (
	"bytes"
	"io"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"mcpcensus/scan/internal/config"
)

// IsEnvFile reports whether a path names a file of environment variables.
func IsEnvFile(name string) bool {
	base := strings.ToLower(path.Base(name))
	return base == ".envrc" || base == ".dev.vars" || strings.HasPrefix(base, ".env.") || strings.HasPrefix(base, ".env-") || strings.HasSuffix(base, ".env")
}

func private(name string, content io.ReaderAt) bool {
	base := strings.ToLower(path.Base(name))
	names := []string{
		".npmrc", ".yarnrc.yml", ".pypirc", ".netrc", ".pgpass", ".git-credentials",
		"id_rsa", "id_dsa", "id_ecdsa", "id_ed25519", "credentials", "credentials.json",
	}
	if IsEnvFile(name) || slices.Contains(names, base) {
		return true
	}
	switch path.Ext(base) {
	case ".key", ".p12", ".pfx", ".jks", ".keystore", ".ppk":
		return true
	case ".pem", ".p8", ".asc", ".txt", ".json", ".bak", "":
		head := make([]byte, 16<<10)
		n, _ := content.ReadAt(head, 0)
		return base != "package.json" && bytes.Contains(head[:n], []byte("PRIVATE KEY")) && bytes.Contains(head[:n], []byte("-----BEGIN"))
	}
	return false
}

// isClientConfig tells a client's config, which holds the secrets of every server in it, by its path or by its servers.
// An installed dependency's files are not its owner's.
func isClientConfig(file string, content io.ReaderAt, size int64) bool {
	file = filepath.ToSlash(file)
	if strings.Contains(file, "/node_modules/") || strings.Contains(file, "/site-packages/") || path.Base(file) == "package.json" {
		return false
	}
	if config.ClientOf(file) != "" {
		return true
	}
	syntaxes := []string{".json", ".jsonc", ".toml", ".yaml", ".yml", ".bak", ".backup"}
	if !slices.Contains(syntaxes, strings.ToLower(path.Ext(file))) || path.Base(file) == "pyproject.toml" || size > config.MaxBytes {
		return false
	}
	text, err := io.ReadAll(io.NewSectionReader(content, 0, size))
	if err != nil {
		return false // The copy will fail in the same way.
	}
	parsed, err := config.Read(file, text, "")
	return err == nil && len(parsed.Servers) > 0
}
