// Each answer in this file is the one that kube-scheduler 1.34.3 gave for the GPU of the fixtures.

#include <gtest/gtest.h>

#include "cel/fixtures.h"

namespace berth::cel {
namespace {

TEST(CelLanguage, Literals) {
  expect_true({
      "0x1F == 31 && 0x1Fu == 31u && 007 == 7 && -9223372036854775808 < 0",
      "1e3 == 1000.0 && .5 == 0.5 && 2.5E-1 == 0.25 && 18446744073709551615u > 0u",
      R"('a"b' == "a\"b" && r'\d' == '\\d' && R"\" == '\\')",
      R"('''a'b''' == "a'b" && """a""b""" == 'a""b' && r'''\n''' == '\\n')",
      R"('\x41\X41\101\u0041\U00000041' == 'AAAAA' && '\xe9' == 'é' && '\351' == 'é')",
      R"('\a\b\f\n\r\t\v\?\`' == '\x07\x08\x0c\x0a\x0d\x09\x0b?`')",
      R"('\U0001F600'.size() == 1 && '' == "" && null == null)",
      "[1, 2,] == [1, 2] && {'a': 1,} == {'a': 1} && {'a': 1, 'a': 2}.a == 2",
      "{1: 'a'}[1] == 'a' && {true: 'a'}[true] == 'a' && {1: 'a'}[dyn(1u)] == 'a'",
      "{1: 'a'}[dyn(1.0)] == 'a'",
      "{'if': true}.if",
  });
}

TEST(CelLanguage, Operators) {
  expect_true({
      "1 + 2 * 3 - 4 / 2 == 5 && 7 - 2 - 1 == 4 && 1 -1 == 0 && 2 * -3 == -6",
      "-7 / 2 == -3 && -7 % 2 == -1 && 7u % 4u == 3u && --$A.index == 3",
      "true || false && false",
      "false ? false : true ? 1 < 2 == true : false",
      "!!true && !!!false && !(-1 in [1])",
      "1 < 1.5 && 2u > 1 && -1 < 1u && 2.0 >= 2u && 'a' < 'b' && false < true && 'z' < 'é'",
      "$A.index == 3.0 && $A.index == 3u && $A.index != '3' && $A.index != null",
      "$A.index in [1.0, 3.0] && $A.index in [3u] && !($A.model in [1])",
      "1.0 / 0.0 > 1e308 && 0.0 / 0.0 != 0.0 / 0.0",
      "[1] + [2] == [1, 2] && 'a' + 'b' == 'ab' && [[1]] != [[2]] && {'a': 1} != {'b': 1}",
  });
  expect_outcomes({
      {"$A.index == '3'", "false"},
      {"0.0 / 0.0 < 1.0", "error: NaN values cannot be ordered"},
      {"$A.index / 0 == 1", "error: division by zero"},
      {"$A.index % 0 == 1", "error: modulus by zero"},
      {"1u / 0u == 1u", "error: division by zero"},
      {"$A.index + 9223372036854775807 > 0", "error: integer overflow"},
      {"$A.index * 4611686018427387904 > 0", "error: integer overflow"},
      {"-9223372036854775808 / -1 > 0", "error: integer overflow"},
      {"-9223372036854775808 % -1 > 0", "error: integer overflow"},
      {"-(-9223372036854775808) > 0", "error: integer overflow"},
      {"1u - 2u > 0u", "error: unsigned integer overflow"},
      {"$A.index + 1.0 > 0.0", "error: no such overload"},
      {"$A.index > '1'", "error: no such overload"},
      {"$A.model >= 100", "error: no such overload"},
      {"$A.model - 1 == 0", "error: no such overload"},
      {"$A.ecc + 1 == 0", "error: no such overload: _+_"},
      {"$A.version > 1", "error: no such overload: _>_"},
      {"$A.version + 1 == 0", "error: no such overload: _+_"},
      {"dyn(1.5) % 2 == 0", "error: no such overload: _%_"},
      {"!$A.index", "error: no such overload"},
      {"!$A.model", "error: no such overload"},
      {"!$A.version", "error: no such overload"},
      {"-$A.ecc == 1", "error: no such overload"},
      {"1 in $A.index", "error: no such overload"},
      {"1 in $A.model", "error: no such overload"},
      {"$A.index ? true : false", "error: no such overload"},
  });
}

TEST(CelLanguage, ErrorsAreAbsorbedInEitherOrder) {
  expect_true({
      "$A.nope || true",
      "true || $A.nope",
      "$A.index || true",
      "true ? true : $A.nope",
  });
  expect_outcomes({
      {"$A.nope && false", "false"},
      {"false && $A.nope", "false"},
      {"$A.nope || false", "error: no such key: nope"},
      {"true && $A.nope", "error: no such key: nope"},
      {"$A.first || $A.second", "error: no such key: first"},
      {"$A.index && true", "error: no such overload"},
      {"$A.nope ? true : true", "error: no such key: nope"},
      {"$A.nope in []", "false"},
      {"$A.nope in [1]", "error: no such key: nope"},
      {"$A.first == $A.second", "error: no such key: first"},
  });
}

TEST(CelLanguage, Selection) {
  expect_true({
      "device.driver == 'gpu.example.com' && $A['mo' + 'del'] == $A.model",
      "has($A.ecc) && !has($A.nope) && 'ecc' in $A && !('nope' in $A)",
      "device.attributes['other'].size() == 0 && has(device.attributes.other)",
      "!('other' in device.attributes)",
      "device.attributes[?'other'].hasValue() && device.attributes.size() == 1",
      "[true][dyn(0.0)] && [true][dyn(0u)]",
  });
  expect_outcomes({
      {"device.attributes['other'].model == 'x'", "error: no such key: model"},
      {"$A.model.x == 1", "error: no such key: x"},
      {"has($A.model.x)", "false"},
      {"has($A.nope.x)", "error: no such key: nope"},
      {"[true][1]", "error: index out of bounds: 1"},
      {"[true][$A.index - 4]", "error: index out of bounds: -1"},
      {"[true][$A.model]", "error: unsupported index type 'string' in list"},
      {"[true][dyn(0.5)]", "error: unsupported index value 0.5 in list"},
      {"{1: true}[2]", "error: no such key: 2"},
  });
}

TEST(CelLanguage, Optionals) {
  expect_true({
      "$A.?ecc.orValue(false) && $A.?nope.orValue(true) && $A[?'index'].value() == 3",
      "$A.?nope.or($A.?index).value() == 3 && $A.?index.or($A.?nope).hasValue()",
      "$A.?ecc.orValue($A.nope)",
      "device.?attributes['gpu.example.com'].index.value() == 3",
      "has(device.?attributes['gpu.example.com'].index) && !has($A.?nope.deeper)",
      "$A.?index.optMap(i, i + 1).value() == 4 && !$A.?nope.optMap(i, 1 / 0).hasValue()",
      "optional.of('ecc').optFlatMap(key, $A[?key]).value()",
      "optional.of(1) == optional.of(1)",
      "$A.ecc.orValue(false)",
      "[1, 2].first().value() == 1 && [1, 2].last().value() == 2 && ![].first().hasValue()",
  });
  expect_outcomes({
      {"$A.?nope.value()", "error: optional.none() dereference"},
      {"$A.?nope.deeper.hasValue() || $A.?model.deeper.hasValue() || [1][?1].hasValue()", "false"},
      {"$A.nope.orValue(true)", "error: no such key: nope"},
      {"$A.ecc.hasValue()", "error: no such overload: hasValue(bool)"},
      {"$A.ecc.optMap(x, x).hasValue()", "error: no such overload: hasValue(bool)"},
  });
}

TEST(CelLanguage, Conversions) {
  expect_true({
      "int('-12') == -12 && int('+1') == 1 && int(-2.9) == -2 && int(5u) == 5",
      "uint('12') == 12u && uint(2.9) == 2u && double(3) == 3.0 && double('1e3') == 1000.0",
      "double('+.5') == 0.5 && double('5.') == 5.0 && double('-inf') < 0.0",
      "bool('True') && !bool('0') && string(true) == 'true' && string(-3) == '-3'",
      "string(3u) == '3'",
  });
  expect_outcomes({
      {"[1.0, 0.5, 123456.0, 1234567.0, 0.0001, 0.00001, 1e21].map(x, string(x)) == ['1', '0.5', "
       "'123456', '1.234567e+06', '0.0001', '1e-05', '1e+21']",
       "true"},
      {"int($A.model) == 1", "error: type conversion error from 'string' to 'int'"},
      {"uint($A.model) == 1u", "error: type conversion error from 'string' to 'uint'"},
      {"double($A.model) == 1.0", "error: type conversion error from 'string' to 'double'"},
      {"bool($A.model)", "error: type conversion error from 'string' to 'bool'"},
      {"int($A.ecc) == 1", "error: no such overload: int(bool)"},
      {"string($A.version) == ''", "error: no such overload: string(kubernetes.Semver)"},
      {"uint(-$A.index) == 1u", "error: unsigned integer overflow"},
      {"uint(0.0 - 0.5) == 0u", "error: unsigned integer overflow"},
      {"int(1e19 + 0.0) == 1", "error: integer overflow"},
  });
}

TEST(CelLanguage, Strings) {
  expect_true({
      "size('héé') == 3 && 'héé'.charAt(1) == 'é' && 'hé'.charAt(2) == ''",
      "'héllo'.substring(1, 3) == 'él'",
      "'héllo'.indexOf('l') == 2 && 'héllo'.lastIndexOf('l') == 3 && 'héllo'.indexOf('x') == -1",
      "'héllo'.indexOf('l', 3) == 3 && 'héllo'.lastIndexOf('l', 2) == 2",
      "'hé'.lastIndexOf('') == 2",
      "'ab'.indexOf('', 9) == 9 && 'ab'.indexOf('a', 9) == -1 && 'ab'.lastIndexOf('a', 2) == -1",
      "''.lastIndexOf('a') == -1 && ''.indexOf('a') == -1 && 'ab'.substring(2) == ''",
      "'ÉaZ'.lowerAscii() == 'Éaz' && 'éaZ'.upperAscii() == 'éAZ'",
      R"('\u00a0 a b\n\u2003'.trim() == 'a b')",
      "$A.model.startsWith('A1') && $A.model.endsWith('GB') && $A.model.contains('SXM')",
      "''.contains('')",
      "'a,b,'.split(',') == ['a', 'b', ''] && ''.split(',') == ['']",
      "'a,b,c'.split(',', 2) == ['a', 'b,c']",
      "'aé'.split('') == ['a', 'é'] && ''.split('') == [] && 'abc'.split('', 2) == ['a', 'bc']",
      "'a,b'.split(',', 0) == [] && 'a,b'.split(',', 1) == ['a,b']",
      "'a,b'.split(',', -5) == ['a', 'b']",
      "'ab'.split('', 1) == ['ab'] && 'ab'.split('', 9) == ['a', 'b']",
      "'aaa'.replace('aa', 'b') == 'ba' && 'aaa'.replace('a', 'b', 2) == 'bba'",
      "'a'.replace('a', 'b', 0) == 'a'",
      "'aé'.replace('', '-') == '-a-é-' && ''.replace('', '-') == '-'",
      "'ab'.replace('', '-', 2) == '-a-b'",
      R"(strings.quote('a"\n') == r'"a\"\n"')",
      "'%s/%d/%s/%s/%s 100%%'.format(['a', -1, true, 1.5, null]) == 'a/-1/true/1.5/null 100%'",
      "'%b %o %x %X %x'.format([5, 8, 255, 255u, -255]) == '101 10 ff FF -ff'",
  });
  expect_outcomes({
      {"'ab'.charAt(3) == ''", "error: index out of range: 3"},
      {"'ab'.substring(3) == ''", "error: index out of range: 3"},
      {"'ab'.substring(2, 1) == ''", "error: invalid substring range. start: 2, end: 1"},
      {"'ab'.substring(0, 3) == ''", "error: index out of range: 3"},
      {"'ab'.indexOf('a', -1) == 0", "error: index out of range: -1"},
      {"$A.index.startsWith('a')", "error: no such overload"},
      {"$A.model.startsWith($A.index)", "error: no such overload"},
      {"$A.index.contains('a')", "error: no such overload"},
      {"$A.index.lowerAscii() == ''", "error: no such overload: lowerAscii(int)"},
      {"$A.index.indexOf('a') == 0", "error: no such overload: indexOf(int, string)"},
      {"$A.index.split('a') == []", "error: no such overload: split(int, string)"},
      {"$A.index.size() == 0", "error: no such overload: size"},
      {"size($A.version) == 0", "error: no such overload: size"},
  });
}

TEST(CelLanguage, Patterns) {
  expect_true({
      "$A.model.matches('SXM') && !$A.model.matches('^SXM') && matches('é', '^.$')",
      "'É'.matches('(?i)é')",
      R"($A.model.matches('^' + $A.model + '$') && !'a\n'.matches('a$') && 'a'.matches(r'\pL'))",
      "$A.model.find('[0-9]+GB') == '80GB' && $A.model.find('x') == '' && 'ab'.find('a|ab') == 'a'",
      "$A.model.findAll('[0-9]+') == ['100', '4', '80']",
      "$A.model.findAll('[0-9]+', 2) == ['100', '4']",
      "'baaé'.findAll('a*') == ['', 'aa', ''] && ''.findAll('') == ['']",
      "'aa'.findAll('^a') == ['a']",
      "'ab'.findAll('a*') == ['a', ''] && 'ba'.findAll('a*') == ['', 'a']",
      "'a'.findAll('a', 0) == []",
  });
  expect_outcomes({
      {"$A.index.matches('3')", "error: no such overload"},
      {"$A.index.matches('' + '3')", "error: no such overload: matches"},
      {"$A.index.find('3') == ''", "error: no such overload"},
      {"$A.model.matches($A.index)", "error: no such overload"},
  });
}

TEST(CelLanguage, Macros) {
  expect_true({
      "[1, 2].all(n, n > 0) && [].all(n, false) && [1, 2].exists(n, n == 2) && ![].exists(n, true)",
      "[1, 2].exists_one(n, n > 1) && ![1, 2].exists_one(n, n > 0)",
      "[1, 2, 3].filter(n, n != 2).map(n, n * 2) == [2, 6] && [1, 2].map(n, n > 1, n * 3) == [6]",
      "[5, 6].all(i, n, n == i + 5) && $A.exists(key, value, key == 'index' && value == 3)",
      "[5, 6].transformList(i, n, i + n) == [5, 7] && [5, 6].transformList(i, n, i > 0, n) == [6]",
      "[5, 6].existsOne(i, n, i == 1) && $A.exists(key, key.startsWith('mod'))",
      "[0, 1].exists(n, 1 / n == 1) && ![0, 1].all(n, 1 / n == 2)",
      "[1].all(n, [2].all(n, n == 2) && n == 1)",
      "cel.bind(a, $A, cel.bind(a, a.index, a == 3) && a.ecc) && cel.bind(device, 1, device == 1)",
      "cel.bind(unused, $A.nope, true)",
  });
  expect_outcomes({
      {"[0, 1].all(n, 1 / n == 1)", "error: division by zero"},
      {"[1, 0].exists_one(n, 1 / n == 1)", "error: division by zero"},
      {"['a', 'b'].all(key, $A[key])", "error: no such key: a"},
      {"['a', 'b'].filter(key, $A[key]) == []", "error: no such key: b"},
      {"['a', 'b'].map(key, $A[key]) == []", "error: no such key: a"},
      {"[1].all(n, $A.index)", "error: no such overload"},
      {"cel.bind(used, $A.nope, used)", "error: no such key: nope"},
  });
}

TEST(CelLanguage, Lists) {
  expect_true({
      "[1, 1, 2].isSorted() && [3, 1, 2].min() == 1",
      "[1, 2].sum() == 3 && [0.5, 1.0].sum() == 1.5 && [1u].sum() == 1u",
      "[1.0].filter(x, false).size() == 0 && [1].filter(x, false).sum() + 1 == 1",
      "[1.0].filter(x, false).sum() + 1.0 == 1.0",
      "[1, 2, 1].indexOf(1) == 0 && [1, 2, 1].lastIndexOf(1) == 2 && [1].indexOf(2) == -1",
      "sets.contains([1, 2], [2, 2]) && !sets.contains([1], [1, 2]) && sets.contains([], [])",
      "sets.intersects([1, 2], [2, 3]) && !sets.intersects([1], [])",
      "sets.equivalent([1, 2], [2, 1, 1])",
  });
  expect_outcomes({
      {"sets.equivalent([1, 2], [1])", "false"},
      {"[1].filter(x, false).max() == 1", "error: max called on empty list"},
      {"[9223372036854775807, 1].sum() > 0", "error: integer overflow"},
  });
}

TEST(CelLanguage, Quantities) {
  expect_true({
      "$C.memory == quantity('81920Mi') && $C.memory == quantity('0.078125Ti')",
      "$C.memory.isGreaterThan(quantity('80G')) && $C.share.isLessThan(quantity('1'))",
      "$C.share.compareTo(quantity('250m')) == 0",
      "sign(quantity('-1n')) == -1 && sign(quantity('0')) == 0 && sign($C.memory.sub(1)) == 1",
      "$C.memory.add(quantity('1Gi')).sub(1).asInteger() == 81 * 1024 * 1024 * 1024 - 1",
      "$C.cache.isInteger() && $C.cache.asInteger() == 1610612736 && !$C.share.isInteger()",
      "quantity('1').add(quantity('0m')).isInteger() && quantity('0m').add(1).isInteger()",
      "$C.memory.asApproximateFloat() == 85899345920.0 && $C.share.asApproximateFloat() == 0.25",
      "quantity('0.3').asApproximateFloat() == 3.0 * 0.1",
      "quantity('1.5Gi').asApproximateFloat() == 1610612736e9 * 1e-9",
      "isQuantity('+1.G') && isQuantity('.5e-3') && !isQuantity('') && !isQuantity('1K')",
      "!isQuantity($A.model)",
      "quantity('1').add(1) == quantity('2')",
  });
  expect_outcomes({
      {"['1', '1.5k', '1e3', '99999Gi', '99Ti', '9E', '999999999999999999'].all(q, "
       "quantity(q).isInteger())",
       "true"},
      {"['1.0', '1000m', '1.5Gi', '100000Gi', '100Ti', '1Pi', '10E', "
       "'1000000000000000000'].exists(q, quantity(q).isInteger())",
       "false"},
      {"quantity('500m').add(quantity('500m')).isInteger()", "false"},
      {"quantity('9E').add(quantity('9E')).isInteger()", "false"},
      {"quantity('2') == quantity('1').add(1)", "error: no such overload"},
      {"$C.share.asInteger() == 0", "error: cannot convert value to integer"},
      {"quantity('40GB') == $C.memory",
       "error: quantities must match the regular expression "
       "'^([+-]?[0-9.]+)([eEinumkKMGTP]*[-+]?[0-9]*)$'"},
      {"quantity('40K') == $C.memory", "error: unable to parse quantity's suffix"},
      {"quantity('1.2.3') == $C.memory",
       "error: quantities must match the regular expression "
       "'^([+-]?[0-9.]+)([eEinumkKMGTP]*[-+]?[0-9]*)$'"},
      {"$A.index.isGreaterThan(quantity('1'))",
       "error: no such overload: isGreaterThan(int, kubernetes.Quantity)"},
      {"$A.version.isGreaterThan(quantity('1'))",
       "error: no such overload: isGreaterThan(kubernetes.Semver, kubernetes.Quantity)"},
      {"$A.index.isInteger()", "error: no such overload: isInteger(int)"},
      {"isQuantity($A.index)", "error: no such overload: isQuantity(int)"},
  });
}

TEST(CelLanguage, Versions) {
  expect_true({
      "$A.version.major() == 550 && $A.version.minor() == 54 && $A.version.patch() == 15",
      "$A.version.isGreaterThan(semver('550.9.0')) && $A.version.isLessThan(semver('550.100.0'))",
      "$A.version == semver('550.54.15+build.1')",
      "$A.version.compareTo(semver('550.54.15-rc.1')) == 1",
      "semver('v8', true) == semver('8.0.0') && semver('01.00.03-a', true) == semver('1.0.3-a')",
      "isSemver('1.2', true) && !isSemver('1.2') && !isSemver('v1.2.3', false)",
      "isSemver('1.2.-a', true)",
      "$A.version != '550.54.15'",
  });
  expect_outcomes({
      {"cel.bind(v, ['1', '2', '10', 'a', 'a.1', 'a.b', 'b-c'], [0, 1, 2, 3, 4, 5].all(i, "
       "semver('1.0.0-' + v[i]).isLessThan(semver('1.0.0-' + v[i + 1]))))",
       "true"},
      {"$A.version == '550.54.15'", "error: no such overload"},
      {"'550.54.15' == $A.version", "false"},
      {"semver('') == $A.version", "error: Version string empty"},
      {"semver('550.54') == $A.version", "error: No Major.Minor.Patch elements found"},
      {"semver('v1.2.3') == $A.version",
       R"(error: Invalid character(s) found in major number "v1")"},
      {"semver('1.02.3') == $A.version",
       R"(error: Minor number must not contain leading zeroes "02")"},
      {"semver('1..3') == $A.version", R"(error: strconv.ParseUint: parsing "": invalid syntax)"},
      {"semver('1.2.3.4') == $A.version",
       R"(error: Invalid character(s) found in patch number "3.4")"},
      {"semver('1.2.18446744073709551616') == $A.version",
       R"(error: strconv.ParseUint: parsing "18446744073709551616": value out of range)"},
      {"semver('1.2.3-') == $A.version", "error: Prerelease is empty"},
      {"semver('1.2.3-01') == $A.version",
       R"(error: Numeric PreRelease version must not contain leading zeroes "01")"},
      {"semver('1.2.3-a_b') == $A.version",
       R"(error: Invalid character(s) found in prerelease "a_b")"},
      {"semver('1.2.3+') == $A.version", "error: Build meta data is empty"},
      {"semver('1.2.3+a_b') == $A.version",
       R"(error: Invalid character(s) found in build meta data "a_b")"},
      {"semver('1.2-a', true) == $A.version",
       "error: short version cannot contain PreRelease/Build meta data"},
      {"$A.model.major() == 1", "error: no such overload: major(string)"},
  });
}

}  // namespace
}  // namespace berth::cel
