package project

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ownerfix/ownerfix/pkg/gitops/kustomize"
)

const chartFile = "Chart.yaml"

// skippedDirs hold other people's code, or programs.
var skippedDirs = []string{".git", "vendor", "node_modules", "bin"}

// layout is what the names of the files tell.
type layout struct {
	// dirs are the directories that the caller named.
	dirs                      []string
	chartDirs, kustomizations []foundDir
	bundleDirs, goFileNames   []string
	// foundPlain is true once a manifest has been found outside all of these.
	foundPlain bool
}

type foundDir struct {
	// file is the kustomization in it, if that is what was found.
	path, file string
	// named is true if the caller gave this very directory, or a file in it.
	named bool
}

// inspect notes the charts, kustomizations, bundles and Go files at a path. Reading it reports any error.
func (l *layout) inspect(path string) {
	info, err := os.Stat(path)
	if err != nil {
		return
	}
	if dir, inChart := chartOf(path); inChart {
		addDir(&l.chartDirs, foundDir{path: dir, named: true})
		return
	}
	if !info.IsDir() {
		if kustomize.IsKustomization(filepath.ToSlash(path)) {
			addDir(&l.kustomizations, foundDir{filepath.Dir(path), path, true})
		}
		return
	}
	top := filepath.Clean(path)
	l.dirs = append(l.dirs, top)
	// With the separator, a link to a directory is followed.
	_ = filepath.WalkDir(top+string(filepath.Separator), func(name string, entry fs.DirEntry, err error) error {
		dir := filepath.Dir(name)
		switch {
		case err != nil || filepath.Clean(name) == top:
		case entry.IsDir() && slices.Contains(skippedDirs, entry.Name()):
			return filepath.SkipDir
		case entry.IsDir() && exists(filepath.Join(name, chartFile)):
			addDir(&l.chartDirs, foundDir{path: name})
			return filepath.SkipDir
		case !entry.Type().IsRegular():
		case kustomize.IsKustomization(entry.Name()):
			addDir(&l.kustomizations, foundDir{dir, name, dir == top})
		case strings.HasSuffix(name, ".clusterserviceversion.yaml") && !slices.Contains(l.bundleDirs, dir):
			l.bundleDirs = append(l.bundleDirs, dir)
		case strings.HasSuffix(name, ".go") && !strings.HasSuffix(name, "_test.go"):
			l.goFileNames = append(l.goFileNames, name)
		}
		return nil
	})
}

func addDir(dirs *[]foundDir, dir foundDir) {
	if !slices.ContainsFunc(*dirs, func(known foundDir) bool { return known.path == dir.path }) {
		*dirs = append(*dirs, dir)
	}
}

// chartOf returns the chart that a path is, or is the Chart.yaml or a template of.
func chartOf(path string) (dir string, found bool) {
	path = filepath.Clean(path)
	if filepath.Base(path) == chartFile {
		return filepath.Dir(path), true
	}
	if exists(filepath.Join(path, chartFile)) {
		return path, true
	}
	for ; filepath.Dir(path) != path; path = filepath.Dir(path) {
		if filepath.Base(path) == "templates" && exists(filepath.Join(filepath.Dir(path), chartFile)) {
			return filepath.Dir(path), true
		}
	}
	return "", false
}

// needsNoReading reports whether a named path is in a chart, or has been read as part of a kustomization.
func (l *loader) needsNoReading(path string) bool {
	_, inChart := chartOf(path)
	return (inChart && exists(path)) || l.built[absolute(path)]
}

// isManifest reports whether an entry of a named directory may be, or hold, a plain manifest.
func (l *loader) isManifest(path string, entry fs.DirEntry) bool {
	if entry.IsDir() {
		return slices.Contains(l.dirs, filepath.Clean(path)) ||
			(!slices.Contains(skippedDirs, entry.Name()) && !exists(filepath.Join(path, chartFile)))
	}
	return !l.built[absolute(path)] && !slices.Contains([]string{".go", ".md", ".json5"}, filepath.Ext(path))
}

// isFound reports whether a file lies in a named directory.
func (l *layout) isFound(file string) bool {
	return exists(file) && slices.ContainsFunc(l.dirs, func(dir string) bool { return isWithin(dir, file) })
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// absolute returns the path itself if there is no working directory, where nothing relative can be read either.
func absolute(path string) string {
	if abs, err := filepath.Abs(path); err == nil {
		return abs
	}
	return path
}

func isWithin(dir, path string) bool {
	relative, err := filepath.Rel(absolute(dir), absolute(path))
	return err == nil && filepath.IsLocal(relative)
}

// nearest returns the closest directory, from dir upwards, that has the entry. Without one it is the root.
func nearest(dir, entry string) string {
	dir = absolute(dir)
	for filepath.Dir(dir) != dir && !exists(filepath.Join(dir, entry)) {
		dir = filepath.Dir(dir)
	}
	return dir
}
