module.exports = { check: (url) => fetch(url, { signal: AbortSignal.timeout(1000) }).catch(() => {}) };
