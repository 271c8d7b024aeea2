package reports

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"mcpcensus/analysis"
)

// ReadRecords reads the records file at path, and returns its SHA-256 too.
func ReadRecords(path string) (records *analysis.Records, digest string, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, "", err
	}
	defer file.Close()
	hash := sha256.New()
	if records, err = analysis.ReadRecords(io.TeeReader(file, hash)); err != nil {
		return nil, "", fmt.Errorf("%s: %w", path, err)
	}
	return records, hex.EncodeToString(hash.Sum(nil)), nil
}

// ReadManifest reads the manifest in dir.
func ReadManifest(dir string) (*analysis.Manifest, error) {
	file, err := os.Open(filepath.Join(dir, ManifestFile))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	manifest, err := analysis.ReadManifest(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file.Name(), err)
	}
	return manifest, nil
}
