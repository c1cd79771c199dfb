// NumPy's records as objects, whose properties are made from the layouts in rally.json.

const ARRAYS = {
  bool: Uint8Array,
  int8: Int8Array,
  int16: Int16Array,
  int32: Int32Array,
  uint8: Uint8Array,
  uint16: Uint16Array,
  uint32: Uint32Array,
  int64: BigInt64Array,
  uint64: BigUint64Array,
  float32: Float32Array,
  float64: Float64Array,
};

export class Record {
  constructor(data = new DataView(new ArrayBuffer(this.byteLength)), byteOffset = 0) {
    this.data = data;
    this.buffer = data.buffer;
    this.byteOffset = byteOffset;
    this.parts = {};
  }

  static from(bytes) {
    return new this(new DataView(Uint8Array.from(bytes).buffer));
  }

  get bytes() {
    return (this.parts.bytes ??= new Uint8Array(this.buffer, this.byteOffset, this.byteLength));
  }

  copy() {
    return new this.constructor(
      new DataView(this.buffer.slice(this.byteOffset, this.byteOffset + this.byteLength)),
    );
  }

  /** Take each number and boolean that has the name of a field. */
  assign(object) {
    for (const name of this.scalars) {
      if (["number", "boolean"].includes(typeof object[name])) this[name] = object[name];
    }
  }

  /** The fields that a model has too. One that has its default is left out, unless it is among `always`. */
  describe(model, ...always) {
    const described = {};
    for (const [name, { type, default: usual }] of Object.entries(model.properties)) {
      const isPlain = ["integer", "number", "boolean"].includes(type) && this.scalars.includes(name);
      if (isPlain && (this[name] !== usual || always.includes(name))) described[name] = this[name];
    }
    return described;
  }
}

export function recordClass({ size, fields }) {
  const Made = class extends Record {};
  const scalars = Object.keys(fields).filter(
    (name) => !fields[name].shape.length && ARRAYS[fields[name].type],
  );
  Object.assign(Made.prototype, { byteLength: size, scalars });
  for (const [name, field] of Object.entries(fields)) {
    Object.defineProperty(Made.prototype, name, scalars.includes(name) ? scalar(field) : part(name, field));
  }
  return Made;
}

function scalar({ offset, type }) {
  const [read, write] = ["get", "set"].map(
    (verb) => DataView.prototype[verb + ARRAYS[type].name.replace("Array", "")],
  );
  return {
    get() {
      const value = read.call(this.data, this.byteOffset + offset, true);
      return type === "bool" ? value !== 0 : value;
    },
    set(value) {
      write.call(this.data, this.byteOffset + offset, value, true);
    },
  };
}

/** A record or an array within a record. It shares the outer one's bytes. */
function part(name, { offset, shape, type }) {
  const [Numbers, Inner] = type.fields ? [null, recordClass(type)] : [ARRAYS[type], null];

  function make(data, start, [length, ...rest]) {
    if (length === undefined) return new Inner(data, start);
    if (Numbers && !rest.length) return new Numbers(data.buffer, start, length);
    const stride = rest.reduce((one, other) => one * other, type.size ?? Numbers.BYTES_PER_ELEMENT);
    return Array.from({ length }, (_, index) => make(data, start + index * stride, rest));
  }

  return {
    get() {
      return (this.parts[name] ??= make(this.data, this.byteOffset + offset, shape));
    },
  };
}
