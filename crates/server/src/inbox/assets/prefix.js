// The path under which askd is served. Elsewhere the script writes paths as if askd were at the root of its host.

/** Such as `/askd`, or empty. This file's address is `PREFIX/assets/VERSION/prefix.js`. */
const PREFIX = new URL("../..", import.meta.url).pathname.slice(0, -1);

/** @param {string} path */
export const withPrefix = (path) => PREFIX + path;

/** This page's path, without the prefix. */
export const currentPath = () => location.pathname.slice(PREFIX.length);

/**
 * A name for something that a browser keeps by origin, which another askd under another path must not share.
 * @param {string} name
 */
export const storageKey = (name) => `askd.${name}${PREFIX}`;
