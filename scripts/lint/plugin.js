import { posix, relative, sep } from 'node:path';
import { doorFault, featureFault, frontEndOf, tableFault } from './door.js';
import { layeringFault } from './layers.js';
import { virtualPaths } from './paths.js';

const fileOf = (context) => relative(context.cwd, context.filename).replaceAll(sep, '/');

/** Visits every form of import, and reports what `faultOf` says of its specifier. */
function checkImports(context, faultOf) {
  function check({ source }) {
    const message = typeof source?.value === 'string' && faultOf(source.value);
    if (message) context.report({ node: source, message });
  }
  return {
    ImportDeclaration: check,
    ImportExpression: check,
    ExportAllDeclaration: check,
    ExportNamedDeclaration: check,
    TSImportType: check,
  };
}

const layering = {
  create: (context) => checkImports(context, (specifier) => layeringFault(fileOf(context), specifier)),
};

const oneDoor = {
  create(context) {
    const file = fileOf(context);
    const importsBy = (faultOf) =>
      checkImports(context, (name) => name.startsWith('.') && faultOf(file, posix.join(posix.dirname(file), name)));
    if (!frontEndOf(file)) return importsBy(featureFault);
    function checkName(node) {
      if (node.name === 'services')
        context.report({ node, message: "The engine's services are its own. Use a command of the contract." });
    }
    return {
      ...importsBy(doorFault),
      MemberExpression: ({ property }) => checkName(property),
      Property: ({ key }) => checkName(key),
    };
  },
};

const sessionTables = {
  create(context) {
    const file = fileOf(context);
    function check(node, text) {
      const message = typeof text === 'string' && tableFault(file, text);
      if (message) context.report({ node, message });
    }
    return { Literal: (node) => check(node, node.value), TemplateElement: (node) => check(node, node.value.raw) };
  },
};

export default {
  meta: { name: 'quarterdeck' },
  rules: { layering, 'one-door': oneDoor, 'session-tables': sessionTables, 'virtual-paths': virtualPaths },
};
