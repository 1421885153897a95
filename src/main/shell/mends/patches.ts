/** An edit to the text of the pinned just-bash, for a fault that none of its options or commands can reach. */
interface Patch {
  reason: string;
  /** Under the package's dist/bundle. */
  file: string;
  /** Must occur exactly once. */
  find: string;
  /** `$&` stands for what was found. */
  replacement: string;
}

const INTERPRETER = 'index.js';
const AWK = 'chunks/chunk-4IMUNIUJ.js';
const ECHO = 'chunks/chunk-AGH5UJJI.js';
const ENCODING = 'chunks/chunk-GN6CQ3J4.js';
const WHICH = 'chunks/chunk-2SMD2AUA.js';
/** The bundle's names for `decodeBytesToUtf8` and `encodeUtf8ToBytes`. */
const DECODE = 'Qf';
const ENCODE = 'Ut';

const MAX_PRINTING_TURNS = 50_000;
const MAX_ENDLESS_TURNS = 1000;
const MAX_RANGE_WORDS = 50_000;

export const PATCHES: Patch[] = [
  {
    reason: 'Variables and functions cannot be given to a script, nor read back after it.',
    file: INTERPRETER,
    find: 'new Nr(k,m)',
    replacement: '(u.onStart?.(m),$&)',
  },
  {
    reason: 'A redirect that cannot be opened ends the whole script and loses its output.',
    file: INTERPRETER,
    find: 'if(!s)throw a;return{error:L("",`bash: ${t}: cannot open redirect target',
    replacement: 'return{error:L("",`bash: ${a.message}',
  },
  {
    reason: 'A pattern that ends in a slash matches files too, so `rm -r */` deletes them.',
    file: INTERPRETER,
    find: 'return this.filterGlobignore(n)',
    replacement: `
      if (t.endsWith("/")) {
        const found = await Promise.all(n.map((path) => this.fs.stat(this.fs.resolvePath(this.cwd, path)).catch(() => {})));
        n = n.filter((path, index) => found[index]?.isDirectory).map((path) => path.replace(/\\/?$/, "/"));
      }
      $&`,
  },
  {
    reason: '`read` leaves raw bytes in its variables, which garbles every accent.',
    file: INTERPRETER,
    find: '(v=v.slice(0,-1));let D=',
    replacement: `(v=v.slice(0,-1));v=${DECODE}(v);let D=`,
  },
  {
    reason: 'So does `mapfile`.',
    file: INTERPRETER,
    find: 'G(e,l,i+y,f[y])',
    replacement: `G(e,l,i+y,${DECODE}(f[y]))`,
  },
  {
    reason: '`3< FILE` gives text where its readers expect bytes.',
    file: INTERPRETER,
    find: '{entry:{kind:"input",content:s}}',
    replacement: `{entry:{kind:"input",content:${ENCODE}(s)}}`,
  },
  {
    reason: 'So does `3<< END`.',
    file: INTERPRETER,
    find: 'ct(e,b,{kind:"input",content:A})',
    replacement: `ct(e,b,{kind:"input",content:${ENCODE}(A)})`,
  },
  {
    reason: 'So does `3<<< TEXT`.',
    file: INTERPRETER,
    find: 'ct(e,A,{kind:"input",content:`${v}',
    replacement: 'ct(e,A,{kind:"input",content:`${' + ENCODE + '(v)}',
  },
  {
    reason: 'A command cannot tell an empty pipe from no pipe, which `rg` must.',
    file: INTERPRETER,
    find: 'u&&(e.state.lastArg="",',
    replacement: '$&e.state.isPiped=!v,',
  },
  {
    reason: 'That ends with the command.',
    file: INTERPRETER,
    find: 'finally{u&&(v&&(d=e.state.groupStdin',
    replacement: 'finally{u&&(e.state.isPiped=!1,v&&(d=e.state.groupStdin',
  },
  {
    reason: 'It does not pass to what `xargs` runs.',
    file: INTERPRETER,
    find: 'hashTable:this.state.hashTable,',
    replacement: '$&isPiped:!1,',
  },
  {
    reason: 'The command is told.',
    file: INTERPRETER,
    find: 'xpgEcho:i.state.',
    replacement: 'isPiped:i.state.isPiped,$&',
  },
  {
    reason: 'Decoding drops a byte order mark, and takes anything but UTF-8 for Latin-1.',
    file: ENCODING,
    find: 'try{return u.decode(r)}catch{return e}',
    replacement: 'return globalThis.losslessText.textOfBytes(Buffer.from(r.buffer))',
  },
  {
    reason: 'Encoding must undo that decoding, and joining its bytes one by one takes 30 times their memory.',
    file: ENCODING,
    find: 'let e=y.encode(t),o="";for(let r=0;r<e.length;r++)o+=String.fromCharCode(e[r]);return o',
    replacement: 'return globalThis.losslessText.bytesOfText(t).toString("latin1")',
  },
  {
    reason: "A file's bytes are joined one by one too.",
    file: ENCODING,
    find: 'let e="";for(let o=0;o<t.length;o++)e+=String.fromCharCode(t[o]);return e',
    replacement: 'return Buffer.from(t.buffer,t.byteOffset,t.byteLength).toString("latin1")',
  },
  {
    reason: 'Output is measured a character at a time, again at each level that it passes through.',
    file: ENCODING,
    find: 'function x(t){',
    replacement: '$&return Buffer.byteLength(t);',
  },
  {
    reason: 'In awk, naming an element does not create it, so `{ seen[$0] }` remembers nothing.',
    file: AWK,
    find: 'return ae(e,t.array,n)}',
    replacement: 'xe(e,t.array,n)||ye(e,t.array,n,"");$&',
  },
  {
    reason: 'In awk, `for (key in array)` finds nothing in an array that was passed to a function.',
    file: AWK,
    find: 'let n=e.arrays[t.array];',
    replacement: 'let n=e.arrays[Y(e,t.array)];',
  },
  {
    reason: 'awk takes a carriage return or a byte order mark for a blank, and drops it from a line that it rebuilds.',
    file: AWK,
    find: String.raw`e.FS===" "?t.trim().split(/\s+/)`,
    replacement: String.raw`e.FS===" "?t.split(/[ \t\n]+/)`,
  },
  {
    reason: 'So it does after `sub` and `gsub`.',
    file: AWK,
    find: String.raw`n.FS===" "?t.trim().split(/\s+/)`,
    replacement: String.raw`n.FS===" "?t.split(/[ \t\n]+/)`,
  },
  {
    reason: 'In awk, a variable that was never set does not equal 0, so `depth == 0` fails on the first line.',
    file: AWK,
    find: 'if(vt(n))return It(r,s,n);',
    replacement: `
      const isUnset = (node, value) => value === "" && (node.type === "array_access" || (node.type === "variable" && !(node.name in e.vars)));
      if (vt(n) && typeof s === "number" && isUnset(t.left, r)) r = 0;
      if (vt(n) && typeof r === "number" && isUnset(t.right, s)) s = 0;
      $&`,
  },
  {
    reason: "awk's `sub` and `gsub` drop a backslash that escapes nothing.",
    file: AWK,
    find: '(r.append(e[s+1]),s+=2)',
    replacement: '(r.append(e[s]+e[s+1]),s+=2)',
  },
  {
    reason: '`echo -e` writes a high byte as UTF-8. A wrapper would make every echo more than twice as slow.',
    file: ECHO,
    find: 'let l=n(t);',
    replacement: 'let l=n(globalThis.withHighBytes(t,"0"));',
  },
  {
    reason:
      '`while true; do echo; done | head` runs for minutes, as no reader can end it and all loops share one limit.',
    file: INTERPRETER,
    find: 'o>e.limits.maxLoopIterations&&cn(`while loop',
    replacement: `o>${MAX_PRINTING_TURNS}&&s.stdout&&cn("while loop: still printing after ${MAX_PRINTING_TURNS} turns. For long input, use awk or sed.","iterations",s.stdout,s.stderr),$&`,
  },
  {
    reason: 'One that plainly cannot end need not run for so long.',
    file: INTERPRETER,
    find: 'o>e.limits.maxLoopIterations&&cn(`while loop',
    replacement: `o===${MAX_ENDLESS_TURNS}+1&&globalThis.isEndless(t)&&cn("while loop: it can never end, and was stopped after ${MAX_ENDLESS_TURNS} turns. No pipe ends it here: count with seq.","iterations",s.stdout,s.stderr),$&`,
  },
  {
    reason: '`{1..20000}` ends at 10,000 without a word.',
    file: INTERPRETER,
    find: 'if(e<=t)for(let d=e,h=0;d<=t&&h<gr&&os(l,f(d),i,u);d+=a,h++);else for(let d=e,h=0;d>=t&&h<gr&&',
    replacement: `
      if (Math.abs(t - e) / a >= ${MAX_RANGE_WORDS}) throw new $("brace expansion: a range has at most ${MAX_RANGE_WORDS} words. Use seq.", "array_elements");
      if(e<=t)for(let d=e,h=0;d<=t&&os(l,f(d),i,u);d+=a,h++);else for(let d=e,h=0;d>=t&&`,
  },
  {
    reason: 'An expansion in the place of a command is not split into words, so `"$@"` and `$command` are not found.',
    file: INTERPRETER,
    find: 'let u=await se(this.ctx,t.name),f=[],d=[],',
    replacement: `
      const splits = t.name.parts
        .flatMap((part) => (part.type === "DoubleQuoted" ? part.parts : part))
        .some(({ type }) => type === "ParameterExpansion" || type === "CommandSubstitution");
      const words = splits ? (await vt(this.ctx, t.name)).values : [await se(this.ctx, t.name)];
      let [u = "", ...f] = words, d = f.map(() => true),`,
  },
  {
    reason: 'An empty `"$@"` in the place of a command is taken for a command with no name.',
    file: INTERPRETER,
    find: 'let m=t.name.parts.every(',
    replacement: 'let m=words.length===0||t.name.parts.every(',
  },
  {
    reason: 'The builtin `help` hides the command of that name, and knows nothing of this shell.',
    file: INTERPRETER,
    find: 'if(t==="help")return Ko(c,n);',
    replacement: '',
  },
  {
    reason: 'A real program cannot be handed to `host`, and one that is not found names no alternative.',
    file: INTERPRETER,
    find: 'if(!c)return pu(t)?',
    replacement: `
      const route = c?.cmd ? undefined : await globalThis.routeCommand(i, t, c);
      if (typeof route === "string") return T(route, 127);
      if (route) return kf(e, "host", [...route, ...n], r, true);
      $&`,
  },
  {
    reason: '`type` does not know of real programs.',
    file: INTERPRETER,
    find: 'f=>Sf(c,f)',
    replacement: 'async f=>await Sf(c,f)??globalThis.locateRealProgram(f)',
  },
  {
    reason: 'Nor does `command -v`.',
    file: INTERPRETER,
    find: '`}else r&&(i+=`${a}: not found',
    replacement:
      '`}else if(globalThis.locateRealProgram(a))s+=(r?a+" is ":"")+globalThis.locateRealProgram(a)+"\\n";else r&&(i+=`${a}: not found',
  },
  {
    reason: 'Nor does `which`.',
    file: WHICH,
    find: 'l||(a=!1)',
    replacement: 'let real=!l&&globalThis.locateRealProgram(m);real?p||(n+=real+"\\n"):$&',
  },
];
