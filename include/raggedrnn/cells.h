// The recurrent cells: their weights, and the equations that they compute.
//
// A cell is one direction of one layer. Its arrays are f32 or bf16, and an absent bias is zero.
#pragma once

#include <cstdint>
#include <optional>
#include <variant>

#include "raggedrnn/view.h"

namespace raggedrnn {

/// The widest input or state of a cell. Up to here, sums of 8-bit products fit 32 bits.
inline constexpr Index kMaxWidth = 65536;

/// The sigmoid is for a Dense layer alone.
enum class Activation : std::uint8_t { tanh, relu, linear, sigmoid };

struct Sigmoid {};

/// min(max(slope * a + 0.5, 0), 1). The slope is 0.2 in Keras 2, and 1/6 in Keras 3.
struct HardSigmoid {
  float slope;
};

using GateActivation = std::variant<Sigmoid, HardSigmoid>;

/// Whether the reset gate acts before or after the recurrent product. Weights trained with one
/// are wrong with the other, so there is no default: a Reset left at zero is refused.
enum class Reset : std::uint8_t { before = 1, after };

/// Columns are three blocks of H: update z, reset r, candidate c. With W, U, b and d for the four
/// arrays, g for the activation and s for the gate activation:
///
///   z  = s(x Wz + bz + h Uz + dz)
///   r  = s(x Wr + br + h Ur + dr)
///   c  = g(x Wc + bc + (r * h) Uc + dc)     Reset::before
///   c  = g(x Wc + bc + r * (h Uc + dc))     Reset::after
///   h' = z * h + (1 - z) * c
struct GruCell {
  ConstView input_weights;                    ///< [C, 3H]
  ConstView recurrent_weights;                ///< [H, 3H]
  std::optional<ConstView> bias{};            ///< [3H]
  std::optional<ConstView> recurrent_bias{};  ///< [3H]
  Reset reset{};
  Activation activation = Activation::tanh;
  GateActivation gate_activation{};
};

/// Columns are four blocks of H: input i, forget f, candidate g, output o. With W, U, b, p and M
/// for the arrays, a for the activation and s for the gate activation:
///
///   i  = s(x Wi + h Ui + bi + pi * c)
///   f  = s(x Wf + h Uf + bf + pf * c)
///   g  = a(x Wg + h Ug + bg)
///   c' = f * c + i * g
///   o  = s(x Wo + h Uo + bo + po * c')
///   h' = (o * a(c')) M
///
/// Its state is h [P], then c [H]. Without a projection, P = H.
struct LstmCell {
  ConstView input_weights;                ///< [C, 4H]
  ConstView recurrent_weights;            ///< [P, 4H]
  std::optional<ConstView> bias{};        ///< [4H]
  std::optional<ConstView> peepholes{};   ///< [3H]: i, f, o
  std::optional<ConstView> projection{};  ///< [H, P]
  std::optional<float> clip{};            ///< Limits the sums of i, f, g and o, but never c.
  Activation activation = Activation::tanh;
  GateActivation gate_activation{};
};

/// The plain recurrent cell: h' = a(x W + h U + b), with a for the activation.
struct ElmanCell {
  ConstView input_weights;          ///< [C, H]
  ConstView recurrent_weights;      ///< [H, H]
  std::optional<ConstView> bias{};  ///< [H]
  Activation activation = Activation::tanh;
};

/// y = a(x W + b) for each row on its own. It has no state, and is a layer's forward cell.
struct Dense {
  ConstView weights;                ///< [C, O]
  std::optional<ConstView> bias{};  ///< [O]
  Activation activation = Activation::linear;
};

using Cell = std::variant<GruCell, LstmCell, ElmanCell, Dense>;

}  // namespace raggedrnn
