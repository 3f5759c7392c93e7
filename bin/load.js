// Runs a bundle from dist/ with a V8 code cache, which spares each start most of its compiling.
const fs = require('node:fs');
const path = require('node:path');
const { Script } = require('node:vm');

/** The build starts each bundle with a comment that holds its hash: V8 itself compares only the source's length. */
const hashOf = (source) => source.slice(2, source.indexOf('\n'));

function cacheFolder({ MAESTRO_HOME, XDG_CACHE_HOME, HOME = '/' }) {
  if (MAESTRO_HOME) return path.join(MAESTRO_HOME, 'cache');
  return path.join(XDG_CACHE_HOME || path.join(HOME, '.cache'), 'maestro');
}

function saveCache(script, file, name) {
  const folder = path.dirname(file);
  try {
    fs.mkdirSync(folder, { recursive: true, mode: 0o700 });
    for (const old of fs.readdirSync(folder)) if (old.startsWith(name)) fs.rmSync(path.join(folder, old));
    fs.writeFileSync(`${file}.${process.pid}`, script.createCachedData(), { mode: 0o600 });
    fs.renameSync(`${file}.${process.pid}`, file);
  } catch {
    // A sandbox or a read-only home costs only speed.
  }
}

module.exports = function load(name) {
  const filename = path.join(__dirname, '..', 'dist', `${name}.cjs`);
  if (!fs.existsSync(filename)) {
    console.error(`maestro is not built yet. Run "npm run build" in ${path.dirname(__dirname)}.`);
    process.exit(1);
  }
  const source = fs.readFileSync(filename, 'utf8');
  const cacheName = `${name}-${process.version}-`;
  const cacheFile = path.join(cacheFolder(process.env), cacheName + hashOf(source));
  let cachedData;
  try {
    cachedData = fs.readFileSync(cacheFile);
  } catch {
    // The first run of this build.
  }
  const script = new Script(`(function (require, __dirname) {${source}\n})`, { filename, cachedData });
  // At exit the cache also covers the functions that were compiled on first use.
  if (!cachedData || script.cachedDataRejected) process.once('exit', () => saveCache(script, cacheFile, cacheName));
  script.runInThisContext()(require, path.dirname(filename));
};
