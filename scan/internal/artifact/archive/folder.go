package archive

import (
	"bytes"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// Folder reads a folder as an archive. It leaves out version control, caches, virtual
// environments, folders of credentials and links that lead outside.
func Folder(dir string, limits Limits) *Archive {
	return &Archive{limits, func(w *walker) error {
		top, err := filepath.EvalSymlinks(dir)
		if err != nil {
			return err
		}
		return filepath.WalkDir(top, func(file string, entry fs.DirEntry, err error) error {
			if err != nil || file == top {
				return err
			}
			relative, err := filepath.Rel(top, file)
			if err != nil {
				return err
			}
			name := filepath.ToSlash(relative)
			switch {
			case entry.IsDir() && unwanted(file):
				return filepath.SkipDir
			case entry.IsDir(), entry.Name() == ".git":
				return w.count(0)
			case entry.Type().IsRegular():
				return w.file(file, name)
			}
			return w.link(top, file, name)
		})
	}}
}

// Single reads one file as an archive.
func Single(file string, limits Limits) *Archive {
	return &Archive{limits, func(w *walker) error { return w.file(file, filepath.Base(file)) }}
}

func unwanted(dir string) bool {
	names := []string{
		".git", ".hg", ".svn", ".ssh", ".aws", ".azure", ".gnupg", ".kube", ".docker",
		"__pycache__", ".mypy_cache", ".pytest_cache", ".ruff_cache", ".tox", ".cache",
	}
	_, err := os.Lstat(filepath.Join(dir, "pyvenv.cfg"))
	return err == nil || slices.Contains(names, filepath.Base(dir))
}

func (w *walker) file(file, name string) error {
	opened, err := os.Open(file)
	if err != nil {
		return err
	}
	defer opened.Close()
	info, err := opened.Stat()
	if err != nil {
		return err
	}
	if err := w.count(info.Size()); err != nil {
		return err
	}
	w.Files++
	return w.visit(Member{
		Name: name, Size: info.Size(), Executable: info.Mode()&0o111 != 0, Private: private(name, opened),
		Reader: io.LimitReader(opened, info.Size()),
	})
}

func (w *walker) link(top, file, name string) error {
	if err := w.count(0); err != nil {
		return err
	}
	if target, ok := innerTarget(top, file); ok {
		return w.visit(Member{Name: name, Link: target, Reader: strings.NewReader(target)})
	}
	w.Skipped++
	return nil
}

// innerTarget gives a link's final target, relative to the link, if that lies under top.
func innerTarget(top, link string) (string, bool) {
	target, err := filepath.EvalSymlinks(link)
	if err != nil || target == link {
		return "", false
	}
	if inner, err := filepath.Rel(top, target); err != nil || !filepath.IsLocal(inner) {
		return "", false
	}
	relative, err := filepath.Rel(filepath.Dir(link), target)
	return filepath.ToSlash(relative), err == nil
}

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
